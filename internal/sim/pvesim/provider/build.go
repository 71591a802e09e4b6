package provider

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/google/uuid"

	"github.com/headroom-oracle/headroom/internal/sim/pvesim"
)

// Build makes and starts one VM from provider data in YAML, without Omni, as the only machine of its set.
// A VM that fails to start stays behind, and comes with the error.
func Build(cluster *pvesim.Cluster, name, providerData string) (pvesim.Guest, error) {
	node, err := PickNode(cluster, providerData)
	if err != nil {
		return pvesim.Guest{}, err
	}
	return BuildOn(cluster, node, name, providerData)
}

// PickNode is the first half of Build. In a burst, every machine gets its node before any is built.
func PickNode(cluster *pvesim.Cluster, providerData string) (string, error) {
	d, err := parseData(providerData)
	if err != nil {
		return "", err
	}
	return pickNode(cluster, d, "", nil)
}

// BuildOn is the second half of Build.
func BuildOn(cluster *pvesim.Cluster, node, name, providerData string) (pvesim.Guest, error) {
	d, err := parseData(providerData)
	if err != nil {
		return pvesim.Guest{}, err
	}
	if err := storeISO(cluster, node, 0); err != nil {
		return pvesim.Guest{}, err
	}
	id, err := order{data: d, node: node, name: name, set: name, uuid: uuid.NewString()}.create(cluster)
	if err != nil {
		return pvesim.Guest{}, err
	}
	if err = finishCreation(cluster, id, d.HA != nil); err == nil {
		err = cluster.StartGuest(id)
	}
	vm, _ := cluster.Guest(id)
	return vm, err
}

// order is everything that goes into one VM.
type order struct {
	data
	node, name, set, uuid string
}

// create leaves the VM locked, as it is while Proxmox makes its disks.
func (o order) create(cluster *pvesim.Cluster) (id int, err error) {
	params := o.settings()
	for i, disk := range append([]disk{o.BootDisk}, o.AdditionalDisks...) {
		storage, err := pickStorage(cluster, o.node, disk.Selector)
		if err != nil {
			return 0, err
		}
		params[fmt.Sprint("scsi", i)] = fmt.Sprintf("%s:%d", storage, disk.SizeGiB)
		if i == 0 && o.BIOS == "ovmf" {
			params["bios"], params["efidisk0"] = o.BIOS, storage+":1"
		}
	}
	for i, device := range o.Devices {
		params[fmt.Sprint("hostpci", i)] = device.setting()
	}
	return cluster.CreateVM(o.node, params)
}

func (o order) settings() map[string]string {
	params := map[string]string{
		"name": o.name, "smbios1": "uuid=" + o.uuid, "onboot": "1", "lock": pvesim.LockCreate,
		"pool": cmp.Or(o.Pool, o.set), "memory": strconv.FormatInt(o.MemoryMiB, 10), "cores": strconv.Itoa(o.Cores),
		// A class without sockets sends 0, which Proxmox refuses.
		"sockets": strconv.Itoa(o.Sockets),
	}
	if o.set != "" {
		params["tags"] = setTagPrefix + o.set
	}
	if o.Machine != "" {
		params["machine"] = o.Machine
	}
	if o.NUMA {
		params["numa"] = "1"
	}
	if o.HugePages != "" {
		params["hugepages"] = cmp.Or(map[string]string{"2MB": "2", "1GB": "1024"}[o.HugePages], o.HugePages)
	}
	if o.Balloon != nil && !*o.Balloon {
		params["balloon"] = "0"
	}
	return params
}

func (d device) setting() string {
	value := "mapping=" + d.Mapping
	if d.MDev != "" {
		value += ",mdev=" + d.MDev
	}
	if d.PCIe {
		value += ",pcie=1"
	}
	return value
}

func finishCreation(cluster *pvesim.Cluster, id int, underHA bool) error {
	return cluster.UpdateGuest(id, func(vm *pvesim.Guest) {
		if vm.Lock == pvesim.LockCreate {
			vm.Lock, vm.HA = "", underHA
		}
	})
}
