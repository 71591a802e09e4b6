// Package headroomv1 is the gRPC service headroom.v1.Oracle, generated from
// proto/headroom/v1. Package client dials it.
package headroomv1
