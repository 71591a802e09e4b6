package vcentersim

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/vim25/types"
	"go.yaml.in/yaml/v4"
)

// providerData is what a machine class tells omni-infra-provider-vsphere.
type providerData struct {
	Datacenter   string `yaml:"datacenter"`
	ResourcePool string `yaml:"resource_pool"`
	Datastore    string `yaml:"datastore"`
	Template     string `yaml:"template"`
	CPU          int32  `yaml:"cpu"`
	Memory       int64  `yaml:"memory"`
	DiskSize     int64  `yaml:"disk_size"`
	Devices      []struct {
		Label string `yaml:"label"`
	} `yaml:"pci_devices"`
}

// target is what the names in some providerData stand for.
type target struct {
	cluster   *cluster
	datastore *datastore
	template  *vm
}

// Build does all that the provider does for a request. Like the provider, it checks no capacity.
func (v *VCenter) Build(request, data string) error {
	if err := v.Clone(request, data); err != nil {
		return err
	}
	return v.PowerOn(request)
}

// Clone is the first half of Build. It leaves the VM off, on a random host that can hold it.
func (v *VCenter) Clone(request, text string) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	var data providerData
	if err := yaml.Unmarshal([]byte(text), &data); err != nil {
		return err
	}
	found, isKnown := v.targets[text]
	if !isKnown {
		var err error
		if found, err = v.find(data); err != nil {
			return err
		}
		v.targets[text] = found
	}
	clone := VM{Name: request, CPUs: data.CPU, Memory: data.Memory * MiB, Disks: slices.Clone(found.template.Disks)}
	clone.Disks[0].Size = max(clone.Disks[0].Size, data.DiskSize*GiB)
	for _, device := range data.Devices {
		clone.Labels = append(clone.Labels, device.Label)
	}
	hosts := found.cluster.compatibleHosts(found.datastore, clone.CPUs)
	if len(hosts) == 0 {
		return errors.New("no host is compatible with the virtual machine")
	}
	v.addVM(clone, hosts[v.random.IntN(len(hosts))], found.datastore).isBuilt = true
	return nil
}

// find uses the finder that the provider uses.
func (v *VCenter) find(data providerData) (target, error) {
	ctx, finder := context.Background(), find.NewFinder(v.provider, false)
	datacenter, err := finder.Datacenter(ctx, data.Datacenter)
	if err != nil {
		return target{}, err
	}
	finder.SetDatacenter(datacenter)
	pool, noPool := finder.ResourcePool(ctx, data.ResourcePool)
	store, noStore := finder.Datastore(ctx, data.Datastore)
	template, noTemplate := finder.VirtualMachine(ctx, data.Template)
	if err := errors.Join(noPool, noStore, noTemplate); err != nil {
		return target{}, err
	}
	return target{
		v.clusters[slices.IndexFunc(v.clusters, func(c *cluster) bool { return c.pool == pool.Reference() })],
		v.datastores[slices.IndexFunc(v.datastores, func(d *datastore) bool { return d.object.Self == store.Reference() })],
		v.vms[slices.IndexFunc(v.vms, func(m *vm) bool { return m.object.Self == template.Reference() })],
	}, nil
}

// PowerOn is the second half of Build. It also resumes a suspended VM.
// As on ESXi, a lack of memory does not stop a VM: Overbooked tells of that.
func (v *VCenter) PowerOn(name string) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	m := v.vms[slices.IndexFunc(v.vms, func(m *vm) bool { return m.Name == name })]
	h := m.host
	if h.cluster.DRS == types.DrsBehaviorFullyAutomated && m.Power != types.VirtualMachinePowerStateSuspended {
		h = v.hostByDRS(m)
	}
	addresses, hasDevices := v.freeDevices(h, m.Labels)
	if !hasDevices {
		return fmt.Errorf("%s cannot start: %s has no free device for %v", name, h.Name, m.Labels)
	}
	m.host, m.addresses, m.Power, m.booted = h, addresses, types.VirtualMachinePowerStatePoweredOn, v.now()
	v.show(m)
	return nil
}
