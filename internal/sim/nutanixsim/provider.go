package nutanixsim

import (
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"
)

// providerData is the part of a class that decides the size and place of a VM. Subnets and images are not simulated.
type providerData struct {
	CPU             int64    `yaml:"cpu"`
	Cores           int64    `yaml:"cores"`
	MemoryMB        int64    `yaml:"memory_mb"`
	DiskGB          int64    `yaml:"disk_gb"`
	ClusterName     string   `yaml:"cluster_name"`
	ClusterUUID     string   `yaml:"cluster_uuid"`
	ContainerName   string   `yaml:"container_name"`
	ContainerUUID   string   `yaml:"container_uuid"`
	GPU             []string `yaml:"gpu"`
	AdditionalDisks []struct {
		Size int64 `yaml:"size"`
	} `yaml:"additional_disks"`
}

// Build does for one MachineRequest what omni-nutanix-pc-infra-provider does: it creates a VM, and powers it on.
// It checks no capacity. A VM that AHV will not start stays, and is off.
func (p *Prism) Build(request, classData string) error {
	var data providerData
	if err := yaml.Unmarshal([]byte(classData), &data); err != nil {
		return err
	}
	if data.CPU < 1 || data.Cores < 1 || data.MemoryMB < 512 || data.DiskGB < 5 || len(data.GPU) > 16 {
		return errors.New("invalid provider data")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	c, err := only(p.clusters, data.ClusterName, data.ClusterUUID, func(c *cluster) (string, string) { return c.Name, c.id })
	if err != nil {
		return fmt.Errorf("cluster: %w", err)
	}
	container, err := only(c.Containers, data.ContainerName, data.ContainerUUID, func(container Container) (string, string) {
		return container.Name, c.containerID(container.Name)
	})
	if err != nil {
		return fmt.Errorf("container: %w", err)
	}
	if c.IsUnreachable {
		return errors.New("the cluster is not reachable")
	}
	vm := VM{Name: request, Memory: data.MemoryMB * MiB, Sockets: data.CPU, Cores: data.Cores, GPUs: data.GPU}
	vm.Disks = []Disk{{Container: container.Name, Size: data.DiskGB * GiB}}
	for _, disk := range data.AdditionalDisks {
		vm.Disks = append(vm.Disks, Disk{Container: container.Name, Size: disk.Size * GiB})
	}
	made := p.add(c, vm)
	made.isOmnis = true
	return c.powerOn(made)
}

// only finds the one item that has the name and the UUID, of which one may be left out.
func only[T any](items []T, name, id string, identify func(T) (name, id string)) (found T, err error) {
	if name == "" && id == "" {
		return found, errors.New("a name or UUID is required")
	}
	matches := slices.DeleteFunc(slices.Clone(items), func(item T) bool {
		itemName, itemID := identify(item)
		return name != "" && name != itemName || id != "" && id != itemID
	})
	if len(matches) != 1 {
		return found, fmt.Errorf("%d match the name %q and the UUID %q", len(matches), name, id)
	}
	return matches[0], nil
}
