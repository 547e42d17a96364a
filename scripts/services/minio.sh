# MinIO, for S3. Read by with-services.sh.

install_minio() { conda_install minio 'minio-server=2025.01.20.*'; }

start_minio() {
  local address
  address=127.0.0.1:$(free_port)
  export TENON_TEST_S3_ENDPOINT=http://$address TENON_TEST_S3_BUCKET=tenon
  export TENON_TEST_S3_ACCESS_KEY_ID=dummyuser TENON_TEST_S3_SECRET_ACCESS_KEY=dummysecret
  serve env MINIO_ROOT_USER=$TENON_TEST_S3_ACCESS_KEY_ID MINIO_ROOT_PASSWORD=$TENON_TEST_S3_SECRET_ACCESS_KEY \
    MINIO_UPDATE=off MINIO_BROWSER=off \
    "$tools/minio/bin/minio" server "$home/minio" --address "$address" --certs-dir "$home/minio-certs"
}

prepare_minio() {
  await request -X PUT "$TENON_TEST_S3_ENDPOINT/$TENON_TEST_S3_BUCKET" --aws-sigv4 aws:amz:us-east-1:s3 \
    --user "$TENON_TEST_S3_ACCESS_KEY_ID:$TENON_TEST_S3_SECRET_ACCESS_KEY" -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD'
}
