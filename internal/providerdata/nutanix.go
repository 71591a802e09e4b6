package providerdata

import "cmp"

// The provider builds nothing outside these bounds.
const (
	nutanixLeastMemoryMiB = 512
	nutanixLeastDiskGiB   = 5
	nutanixMostGPUs       = 16
)

type nutanixData struct {
	CPU           int64  `yaml:"cpu"`
	Cores         int64  `yaml:"cores"`
	Memory        int64  `yaml:"memory_mb"`
	DiskSize      int64  `yaml:"disk_gb"`
	ClusterName   string `yaml:"cluster_name"`
	ClusterUUID   string `yaml:"cluster_uuid"`
	ContainerName string `yaml:"container_name"`
	ContainerUUID string `yaml:"container_uuid"`
	Disks         []struct {
		Size int64 `yaml:"size"`
	} `yaml:"additional_disks"`
	GPUs []string `yaml:"gpu"`
	// GPUsByID is an older form, which has device IDs in place of names.
	GPUsByID []struct{} `yaml:"gpus"`
}

// Nutanix is the Dialect of the community's omni-nutanix-pc-infra-provider. Its Group is the cluster.
func Nutanix(text string) (Machine, error) {
	var data nutanixData
	if err := decodeOther(text, &data); err != nil {
		return Machine{}, err
	}
	container := cmp.Or(data.ContainerUUID, data.ContainerName)
	m := Machine{
		CPUs: multiplyCPUs(data.CPU, data.Cores), Memory: data.Memory, Group: cmp.Or(data.ClusterUUID, data.ClusterName),
		Disks: []Volume{{Size: data.DiskSize, Storage: container}}, Devices: data.GPUs,
	}
	m.require("cpu", data.CPU)
	m.require("cores", data.Cores)
	m.require("memory_mb", data.Memory)
	m.require("disk_gb", data.DiskSize)
	for _, disk := range data.Disks {
		m.require("additional_disks.size", disk.Size)
		m.Disks = append(m.Disks, Volume{Size: disk.Size, Storage: container})
	}
	data.checkBounds(&m)
	return m.checked()
}

func (d nutanixData) checkBounds(m *Machine) {
	switch {
	case m.Group == "":
		m.refuse("providerdata names no cluster, without which the provider fails: set cluster_name or cluster_uuid")
	case d.Memory < nutanixLeastMemoryMiB:
		m.refuse("the provider refuses a memory_mb under %d: raise it", nutanixLeastMemoryMiB)
	case d.DiskSize < nutanixLeastDiskGiB:
		m.refuse("the provider refuses a disk_gb under %d: raise it", nutanixLeastDiskGiB)
	case len(d.GPUs) > nutanixMostGPUs:
		m.refuse("the provider refuses over %d entries in gpu: list fewer", nutanixMostGPUs)
	case len(d.GPUsByID) > 0:
		m.refuse("gpus has device IDs, which cannot be counted: list the GPUs' names under gpu instead")
	}
}
