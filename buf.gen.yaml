version: v2
plugins:
  - local: protoc-gen-go
    out: sdk
    opt: module=tenon/sdk
  - local: protoc-gen-go-grpc
    out: sdk
    opt: module=tenon/sdk
