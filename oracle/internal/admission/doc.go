// Package admission shares out the oracle's connections, streams and cores, so that
// no caller can take them all from the adapters, the grants and the health checks.
package admission
