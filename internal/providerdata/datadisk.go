package providerdata

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// A data disk is one that the TrueNAS provider prepares for Longhorn's replicas.
// That is the disk of storage_disk_size, or else the additional disk that has the same volume name.

// DataDisk finds the data disk among a VM's disks, of which the root disk is number 0.
func DataDisk(text string) (index int, found bool) {
	var data struct {
		StorageDiskSize int64            `yaml:"storage_disk_size"`
		Volumes         []volumeSettings `yaml:"additional_disks"`
	}
	_ = yaml.Unmarshal([]byte(text), &data) // The oracle reports data that cannot be read.
	if data.StorageDiskSize > 0 {
		return 1, true
	}
	i := slices.IndexFunc(data.Volumes, func(volume volumeSettings) bool { return volume.Name == storageDiskName })
	return i + 1, i >= 0
}

// WithoutDataDisk returns the data with its data disk left out. Its error reads on from the name of the class.
func WithoutDataDisk(text string) (string, error) {
	dataDisk, found := DataDisk(text)
	if !found {
		return text, nil
	}
	var data struct {
		StorageDiskSize int64                  `yaml:"storage_disk_size,omitempty"`
		Disks           []map[string]yaml.Node `yaml:"additional_disks,omitempty"`
		Rest            map[string]yaml.Node   `yaml:",inline"`
	}
	if err := yaml.Unmarshal([]byte(text), &data); err != nil {
		return "", fmt.Errorf("has disks that cannot be read: %w", err)
	}
	extraDisks := data.Disks
	if data.StorageDiskSize > 0 {
		extraDisks = slices.Insert(extraDisks, 0, nil)
	}
	data.StorageDiskSize, data.Disks = 0, nil
	for i, disk := range extraDisks {
		if number := i + 1; number != dataDisk {
			data.Disks = append(data.Disks, withVolumeName(disk, number))
		}
	}
	edited, err := yaml.Marshal(data)
	if err != nil {
		return "", fmt.Errorf("cannot lose its data disk: %w", err)
	}
	return string(edited), nil
}

// withVolumeName writes out a disk's default name. The provider takes that from the
// disk's place in the list, so the volume would otherwise be mounted at another path.
func withVolumeName(disk map[string]yaml.Node, number int) map[string]yaml.Node {
	if disk != nil && disk["name"].Value == "" {
		disk["name"] = yaml.Node{Kind: yaml.ScalarNode, Value: defaultVolumeName(number)}
	}
	return disk
}

func defaultVolumeName(number int) string { return fmt.Sprintf("data-%d", number) }
