// Package loopback tells whether an address stays on this machine.
package loopback

import (
	"net/netip"
	"strings"
)

// IsHost reports whether host is "localhost" or a loopback IP address. The host
// has no port and no brackets. No name is looked up.
func IsHost(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback()
	}
	return strings.EqualFold(host, "localhost")
}
