// Package classes turns Omni's MachineClasses, as resources or in files, into model values.
package classes

import (
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
)

// Platforms says which platform reads the data of each provider.
type Platforms struct {
	ByProvider map[string]platform.Platform
	// Default reads the data of a provider that no host has.
	Default platform.Platform
}

// Of returns the platform of a provider ID.
func (p Platforms) Of(providerID string) platform.Platform {
	if found := p.ByProvider[providerID]; found != nil {
		return found
	}
	return p.Default
}
