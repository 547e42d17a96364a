# Azurite, for Azure Blob Storage. Read by with-services.sh.

install_azurite() { npm install --silent --ignore-scripts --no-audit --no-fund --prefix "$tools/azurite" azurite@3.35.0; }

start_azurite() {
  local port
  port=$(free_port)
  export TENON_TEST_AZURE_ACCOUNT_NAME=dummy TENON_TEST_AZURE_ACCOUNT_KEY=ZHVtbXk= TENON_TEST_AZURE_CONTAINER=tenon
  export TENON_TEST_AZURE_ENDPOINT=http://127.0.0.1:$port/$TENON_TEST_AZURE_ACCOUNT_NAME
  serve env AZURITE_ACCOUNTS=$TENON_TEST_AZURE_ACCOUNT_NAME:$TENON_TEST_AZURE_ACCOUNT_KEY \
    "$tools/azurite/node_modules/.bin/azurite-blob" --blobHost 127.0.0.1 --blobPort "$port" \
    --inMemoryPersistence --disableTelemetry --skipApiVersionCheck --silent
}

# The container is made with a Shared Key signature, over the request's canonical form.
prepare_azurite() {
  local account=$TENON_TEST_AZURE_ACCOUNT_NAME container=$TENON_TEST_AZURE_CONTAINER now signature
  now=$(LC_ALL=C date -u '+%a, %d %b %Y %T GMT')
  signature=$(printf 'PUT\n\n\n\n\n\n\n\n\n\n\n\nx-ms-date:%s\nx-ms-version:2021-08-06\n/%s/%s/%s\nrestype:container' "$now" $account $account $container |
    openssl dgst -sha256 -binary -hmac "$(base64 -d <<<$TENON_TEST_AZURE_ACCOUNT_KEY)" | base64)
  await request -X PUT "$TENON_TEST_AZURE_ENDPOINT/$container?restype=container" \
    -H "x-ms-date: $now" -H 'x-ms-version: 2021-08-06' -H "Authorization: SharedKey $account:$signature"
}
