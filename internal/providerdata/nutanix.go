package providerdata

import "cmp"

// Nutanix is the Dialect of the community's omni-nutanix-pc-infra-provider. Its Group is the cluster.
func Nutanix(text string) (Machine, error) {
	var data struct {
		CPU           int64    `yaml:"cpu"`
		Cores         int64    `yaml:"cores"`
		Memory        int64    `yaml:"memory_mb"`
		DiskSize      int64    `yaml:"disk_gb"`
		ClusterName   string   `yaml:"cluster_name"`
		ClusterUUID   string   `yaml:"cluster_uuid"`
		ContainerName string   `yaml:"container_name"`
		ContainerUUID string   `yaml:"container_uuid"`
		GPUs          []string `yaml:"gpu"`
		Disks         []struct {
			Size int64 `yaml:"size"`
		} `yaml:"additional_disks"`
	}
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
	return m.checked()
}
