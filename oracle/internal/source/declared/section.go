package declared

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headroom-oracle/headroom/internal/providerdata"
	"github.com/headroom-oracle/headroom/internal/userfile"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
	"github.com/headroom-oracle/headroom/oracle/internal/platform/clustered"
	rules "github.com/headroom-oracle/headroom/oracle/internal/platform/declared"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
)

const (
	mostNodes    = 256
	mostStorages = 64
)

// Section is the `declared` key of a host. It implements source.Section.
type Section struct {
	// Hardware is that of the only node. Beside Nodes, it has only the storage that they share.
	Hardware `yaml:",inline"`

	Nodes []Node `yaml:"nodes"`
	// Balanced says that the hypervisor starts a VM on a node that has room for it.
	Balanced *bool `yaml:"balanced"`
	// Templates has the sizes of each one's disks.
	Templates map[string][]userfile.Size `yaml:"templates"`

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

// Hardware is what a node has for VMs.
type Hardware struct {
	Cores     int64          `yaml:"cores"`
	Memory    userfile.Size  `yaml:"memory"`
	HugePages userfile.Size  `yaml:"hugePages"`
	Devices   map[string]int `yaml:"devices"`
	// Disk takes every disk, whatever storage a class names. Storages are in its place.
	Disk     userfile.Size `yaml:"disk"`
	Storages []Storage     `yaml:"storages"`
}

// Node is one of several.
type Node struct {
	Name string `yaml:"name"`
	// Groups are the clusters or resource pools by which classes choose it.
	Groups   []string `yaml:"groups"`
	Hardware `yaml:",inline"`
}

// Storage is one that classes name or select.
type Storage struct {
	Name string        `yaml:"name"`
	Type string        `yaml:"type"`
	Size userfile.Size `yaml:"size"`
}

func (s *Section) provider() string { return strings.ToLower(s.Provider) }

// isLump is false for vSphere too, since only a node's count includes the swap file.
func (s *Section) isLump() bool {
	return len(s.Nodes)+len(s.Storages)+len(s.Devices)+len(s.Templates) == 0 && s.HugePages == 0 && s.provider() != "vsphere"
}

// Platform implements source.Section.
func (s *Section) Platform() platform.Platform {
	reader := clustered.Speaking(providerdata.Dialects()[s.provider()], "")
	if reader.Dialect == nil {
		reader.Dialect = providerdata.Fields{}.Read
	}
	if f := s.Fields; f != nil {
		reader.Dialect = providerdata.Fields{CPUs: f.CPUs, Memory: f.Memory, Disks: f.Disks}.Read
		reader.MemoryUnit, reader.DiskUnit = cmp.Or(model.Bytes(f.MemoryUnit), model.MiB), cmp.Or(model.Bytes(f.DiskUnit), model.GiB)
	}
	return rules.Platform{Reader: reader, IsLump: s.isLump(), Templates: slices.Sorted(maps.Keys(s.Templates))}
}

// DefaultARCFloor is nothing, since the host may have no ZFS.
func (*Section) DefaultARCFloor() model.Portion { return model.Portion{} }

// Host implements source.Section.
func (s *Section) Host(entry source.Entry) source.Host {
	if !entry.NamesProvider || !entry.HasOmni {
		entry.Fail("", "a declared host needs its providerID and omni, which says what it holds")
	}
	s.checkProvider(entry)
	s.checkStorages(entry, "", s.Hardware)
	if len(s.Nodes) == 0 {
		s.checkNode(entry, "", s.Hardware)
	} else {
		s.checkNodes(entry)
	}
	if entry.SpareNodes > 0 && entry.SpareNodes >= len(s.Nodes) {
		entry.Fail("", "spareNodes leaves no node for VMs: list more nodes, or lower it")
	}
	return host{view: s.view(entry.HostConfig), maxAge: entry.MaxAge}
}

func (s *Section) checkProvider(entry source.Entry) {
	known := providerdata.Dialects()
	hasNeither, hasBoth := s.Fields == nil && known[s.provider()] == nil, s.Fields != nil && s.Provider != ""
	if hasNeither || hasBoth {
		entry.Fail("provider", "give one of %s; or else fields, for another provider", strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	} else if s.Fields != nil && (len(s.Fields.CPUs) == 0 || s.Fields.Memory == "") {
		entry.Fail("fields", "needs cpus and memory: name those fields of the provider's data")
	}
}

func (s *Section) checkNodes(entry source.Entry) {
	if len(s.Nodes) > mostNodes {
		entry.Fail("nodes", "there are over %d: list fewer", mostNodes)
		return
	}
	if s.Cores != 0 || s.Memory != 0 || s.HugePages != 0 || len(s.Devices) > 0 {
		entry.Fail("nodes", "each node has its own cores, memory, hugePages and devices: take those of the whole host out")
	}
	seen := map[string]bool{}
	for i, node := range s.Nodes {
		at := fmt.Sprintf("nodes[%d]", i)
		if !source.IsNodeName(node.Name) || seen[node.Name] {
			entry.Fail(at+".name", "%.80q is missing, repeated or no host name: give each node the name that the hypervisor has for it", node.Name)
		}
		seen[node.Name] = true
		s.checkNode(entry, at, node.Hardware)
		s.checkStorages(entry, at, node.Hardware)
	}
}

func (s *Section) checkNode(entry source.Entry, at string, node Hardware) {
	storages := slices.Concat(node.Storages, s.sharedStorages(at))
	takesAny := node.Disk > 0 || s.Disk > 0
	switch {
	case node.Cores < 1 || node.Memory < 1 || !takesAny && len(storages) == 0:
		entry.Fail(at, "needs cores, memory and disk: give what it has for VMs")
	case takesAny && len(storages) > 0, at != "" && node.Disk > 0 && s.Disk > 0:
		entry.Fail(at, "has disk beside other storage, so it is not clear which gets a VM's disks: list them all under storages")
	case node.HugePages >= node.Memory:
		entry.Fail(at, "hugePages are a part of memory: give less")
	}
	seen := map[string]bool{}
	for _, storage := range storages {
		if seen[storage.Name] {
			entry.Fail(at, "reaches two storages named %.80q: list each once", storage.Name)
		}
		seen[storage.Name] = true
	}
	for name, count := range node.Devices {
		if name == "" || count < 0 {
			entry.Fail(at, "has %d of the device %.80q: give its name, and how many there are", count, name)
		}
	}
}

// sharedStorages are those of the host, for any node but the host's only one, which has them as its own.
func (s *Section) sharedStorages(at string) []Storage {
	if at == "" {
		return nil
	}
	return s.Storages
}

func (*Section) checkStorages(entry source.Entry, at string, owner Hardware) {
	key := strings.TrimPrefix(at+".storages", ".")
	if len(owner.Storages) > mostStorages {
		entry.Fail(key, "there are over %d: list fewer", mostStorages)
	}
	for i, storage := range owner.Storages {
		if storage.Name == "" || storage.Size < 1 {
			entry.Fail(fmt.Sprintf("%s[%d]", key, i), "needs name and size: give the name that classes use, and the room for VMs' disks")
		}
	}
}
