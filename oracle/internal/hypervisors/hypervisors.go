// Package hypervisors is the one place that lists the kinds of host.
package hypervisors

import (
	"cmp"
	"reflect"

	"github.com/headroom-oracle/headroom/oracle/internal/platform"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
	"github.com/headroom-oracle/headroom/oracle/internal/source/declared"
	"github.com/headroom-oracle/headroom/oracle/internal/source/nutanix"
	"github.com/headroom-oracle/headroom/oracle/internal/source/proxmox"
	"github.com/headroom-oracle/headroom/oracle/internal/source/truenas"
	"github.com/headroom-oracle/headroom/oracle/internal/source/vsphere"
)

// Sections are the keys of a host's entry that choose its hypervisor. Each field is a source.Section.
//
// To add a hypervisor, give it a folder under platform/ and one under source/, and add its line here.
// Its key is also its name in a model.HostConfig, and so in snapshots.
type Sections struct {
	TrueNAS  *truenas.Section  `yaml:"truenas"`
	Proxmox  *proxmox.Section  `yaml:"proxmox"`
	VSphere  *vsphere.Section  `yaml:"vsphere"`
	Declared *declared.Section `yaml:"declared"`
	Nutanix  *nutanix.Section  `yaml:"nutanix"`
}

// Default is the hypervisor of a host that names none.
const Default = "truenas"

// Named is a section with its key.
type Named struct {
	Name string
	source.Section
}

// Given returns the sections that the entry has. One that is empty counts only where there is no other.
// An entry with none gets an empty one of the default hypervisor, which then says what is missing.
func (s Sections) Given() []Named {
	var filled, empty []Named
	for field, value := range reflect.ValueOf(s).Fields() {
		if value.IsNil() {
			continue
		}
		section := Named{field.Tag.Get("yaml"), value.Interface().(source.Section)}
		if value.Elem().IsZero() {
			empty = append(empty, section)
		} else {
			filled = append(filled, section)
		}
	}
	switch {
	case len(filled) > 0:
		return filled
	case len(empty) > 0:
		return empty
	default:
		return []Named{{Default, emptySection(Default)}}
	}
}

// emptySection returns nil for a name that is not listed.
func emptySection(name string) source.Section {
	for field := range reflect.TypeFor[Sections]().Fields() {
		if field.Tag.Get("yaml") == name {
			return reflect.New(field.Type.Elem()).Interface().(source.Section)
		}
	}
	return nil
}

// Platform returns the rules of a hypervisor by its name, or nil if this release has no such one.
func Platform(name string) platform.Platform {
	section := emptySection(cmp.Or(name, Default))
	if section == nil {
		return nil
	}
	return section.Platform()
}
