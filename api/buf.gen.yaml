version: v2
plugins:
  - local: protoc-gen-go
    out: .
    opt: module=github.com/headroom-oracle/headroom/api
  - local: protoc-gen-go-grpc
    out: .
    opt: module=github.com/headroom-oracle/headroom/api
