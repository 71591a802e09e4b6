// Package apitest holds only tests: one behaviour suite that runs over both
// REST and gRPC against a real service, and what is special to each.
package apitest
