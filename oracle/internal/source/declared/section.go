package declared

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/headroom-oracle/headroom/internal/providerdata"
	"github.com/headroom-oracle/headroom/internal/userfile"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
	rules "github.com/headroom-oracle/headroom/oracle/internal/platform/declared"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
)

// Section is the `declared` key of a host. It implements source.Section.
type Section struct {
	Cores  int64         `yaml:"cores"`
	Memory userfile.Size `yaml:"memory"`
	Disk   userfile.Size `yaml:"disk"`
	// Provider names one whose data is known. Fields describes that of any other.
	Provider string `yaml:"provider"`
	Fields   *struct {
		CPUs       []string      `yaml:"cpus"`
		Memory     string        `yaml:"memory"`
		Disks      []string      `yaml:"disks"`
		MemoryUnit userfile.Size `yaml:"memoryUnit"`
		DiskUnit   userfile.Size `yaml:"diskUnit"`
	} `yaml:"fields"`
}

// Platform implements source.Section.
func (s *Section) Platform() platform.Platform {
	if s.Fields == nil {
		return rules.Platform{Fields: providerdata.KnownFields()[strings.ToLower(s.Provider)], MemoryUnit: model.MiB, DiskUnit: model.GiB}
	}
	return rules.Platform{
		Fields:     providerdata.Fields{CPUs: s.Fields.CPUs, Memory: s.Fields.Memory, Disks: s.Fields.Disks},
		MemoryUnit: cmp.Or(model.Bytes(s.Fields.MemoryUnit), model.MiB),
		DiskUnit:   cmp.Or(model.Bytes(s.Fields.DiskUnit), model.GiB),
	}
}

// DefaultARCFloor is nothing, since the host may have no ZFS.
func (*Section) DefaultARCFloor() model.Portion { return model.Portion{} }

// Host implements source.Section.
func (s *Section) Host(entry source.Entry) source.Host {
	if !entry.NamesProvider || !entry.HasOmni {
		entry.Fail("", "a declared host needs its providerID and omni, which says what it holds")
	}
	if s.Cores < 1 || s.Memory < 1 || s.Disk < 1 {
		entry.Fail("", "needs cores, memory and disk: give what the host has for VMs")
	}
	known := providerdata.KnownFields()
	_, isKnown := known[strings.ToLower(s.Provider)]
	hasNeither, hasBoth := s.Fields == nil && !isKnown, s.Fields != nil && s.Provider != ""
	if hasNeither || hasBoth {
		entry.Fail("provider", "give one of %s; or else fields, for another provider", strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	} else if s.Fields != nil && (len(s.Fields.CPUs) == 0 || s.Fields.Memory == "") {
		entry.Fail("fields", "needs cpus and memory: name those fields of the provider's data")
	}
	return host{section: *s, pool: entry.DefaultPool, maxAge: entry.MaxAge}
}
