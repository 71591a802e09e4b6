package providerdata

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"
)

// The provider's limits on NICs.
const (
	maxExtraNICs = 16
	minMTU       = 576
	maxMTU       = 9216
)

// storageDiskName is the volume name that the provider gives the disk of storage_disk_size.
const storageDiskName = "longhorn"

// vmSettings is the part of the provider's data that takes no room, and can still keep a VM from being built.
// Each key has the provider's type, even if no rule reads it: one value that does not decode fails every step.
type vmSettings struct {
	BootMethod   string           `yaml:"boot_method"`
	Architecture string           `yaml:"architecture"`
	Encrypted    bool             `yaml:"encrypted"`
	Extensions   []string         `yaml:"extensions"`
	Interface    string           `yaml:"network_interface"`
	NICs         []nicSettings    `yaml:"additional_nics"`
	Subnets      string           `yaml:"advertised_subnets"`
	Volumes      []volumeSettings `yaml:"additional_disks"`
}

type nicSettings struct {
	Interface string `yaml:"network_interface"`
	Type      string `yaml:"type"`
	MTU       int64  `yaml:"mtu"`
	DHCP      *bool  `yaml:"dhcp"`
}

type volumeSettings struct {
	Name       string `yaml:"name"`
	Filesystem string `yaml:"filesystem"`
	Encrypted  bool   `yaml:"encrypted"`
}

// check returns the first reason why the provider or TrueNAS would refuse the settings.
func (s vmSettings) check(sizes providerData) error {
	return cmp.Or(
		s.checkBoot(),
		checkExtensions(s.Extensions),
		s.checkVolumes(sizes.StorageDiskSize > 0),
		s.checkNICs(),
		s.checkSubnets(),
	)
}

func (s vmSettings) warnings() []string { return unlistedExtensions(s.Extensions) }

// interfaces leaves out a primary interface that is not set, for which the provider has a default.
func (s vmSettings) interfaces() []string {
	var names []string
	if s.Interface != "" {
		names = append(names, s.Interface)
	}
	for _, nic := range s.NICs {
		names = append(names, nic.Interface)
	}
	return names
}

// checkBoot refuses two values that the provider's own form offers: BIOS and arm64.
func (s vmSettings) checkBoot() error {
	if !slices.Contains([]string{"", "UEFI", "UEFI_CSM"}, s.BootMethod) {
		return fmt.Errorf("providerdata has boot_method: %.40q, which TrueNAS refuses: use UEFI", s.BootMethod)
	}
	if s.Architecture != "" && s.Architecture != "amd64" {
		return fmt.Errorf("providerdata has architecture: %.40q, and the provider's VMs on TrueNAS boot only amd64 images: use amd64", s.Architecture)
	}
	return nil
}

func (s vmSettings) checkVolumes(hasStorageDisk bool) error {
	// users says which disk has each name. The disk of storage_disk_size comes first, and shifts the default names.
	users := map[string]string{}
	if hasStorageDisk {
		users[storageDiskName] = "storage_disk_size"
	}
	for i, volume := range s.Volumes {
		key := fmt.Sprintf("additional_disks[%d]", i)
		name := cmp.Or(volume.Name, defaultVolumeName(len(users)+1))
		if err := checkName(key+".name", name); err != nil {
			return err
		}
		if user, taken := users[name]; taken {
			return fmt.Errorf("providerdata gives %s and %s the same volume name, %.80q: give each a name of its own", user, key, name)
		}
		users[name] = key
		if !slices.Contains([]string{"", "xfs", "ext4"}, volume.Filesystem) {
			return fmt.Errorf("providerdata has %s.filesystem: %.40q, which the provider refuses: use xfs or ext4", key, volume.Filesystem)
		}
	}
	return nil
}

func (s vmSettings) checkNICs() error {
	if len(s.NICs) > maxExtraNICs {
		return fmt.Errorf("providerdata has %d additional_nics: the provider allows %d", len(s.NICs), maxExtraNICs)
	}
	if err := checkName("network_interface", s.Interface); err != nil {
		return err
	}
	used := map[string]bool{s.Interface: true}
	for i, nic := range s.NICs {
		key := fmt.Sprintf("additional_nics[%d]", i)
		switch {
		case nic.Interface == "":
			return fmt.Errorf("providerdata has no %s.network_interface: name a bridge, VLAN or port of the host", key)
		case used[nic.Interface]:
			return fmt.Errorf("providerdata has network_interface %.80q twice: give each NIC an interface of its own", nic.Interface)
		case !slices.Contains([]string{"", "VIRTIO", "E1000"}, nic.Type):
			return fmt.Errorf("providerdata has %s.type: %.40q, which the provider refuses: use VIRTIO or E1000", key, nic.Type)
		case nic.MTU != 0 && (nic.MTU < minMTU || nic.MTU > maxMTU):
			return fmt.Errorf("providerdata has %s.mtu: %d, which the provider refuses: use %d to %d", key, nic.MTU, minMTU, maxMTU)
		}
		if err := checkName(key+".network_interface", nic.Interface); err != nil {
			return err
		}
		used[nic.Interface] = true
	}
	return nil
}

func (s vmSettings) checkSubnets() error {
	for subnet := range strings.SplitSeq(s.Subnets, ",") {
		subnet = strings.TrimSpace(subnet)
		if _, _, err := net.ParseCIDR(subnet); err != nil && subnet != "" {
			return fmt.Errorf("providerdata has %.80q in advertised_subnets, which the provider refuses: write subnets like 10.0.0.0/24, with commas between them", subnet)
		}
	}
	return nil
}

// checkName lets an empty name pass, as the provider does.
func checkName(key, name string) error {
	if name != "" && !safeName.MatchString(name) {
		return fmt.Errorf("providerdata has %s: %.80q, which the provider refuses: use letters, digits and . _ -, starting with a letter or digit", key, name)
	}
	return nil
}
