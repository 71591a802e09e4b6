// Package admission shares out the oracle's connections and streams, so that
// no caller can take them all from the adapters and the health checks.
package admission
