package providerdata

import (
	"fmt"

	"go.yaml.in/yaml/v4"
)

// names holds the values of the provider's data that are free text.
type names struct {
	Pool       yaml.Node   `yaml:"pool"`
	Prefix     yaml.Node   `yaml:"dataset_prefix"`
	Interface  yaml.Node   `yaml:"network_interface"`
	Extensions []yaml.Node `yaml:"extensions"`
	Disks      []struct {
		Pool   yaml.Node `yaml:"pool"`
		Prefix yaml.Node `yaml:"dataset_prefix"`
		Name   yaml.Node `yaml:"name"`
	} `yaml:"additional_disks"`
	NICs []struct {
		Interface yaml.Node `yaml:"network_interface"`
	} `yaml:"additional_nics"`
}

// checkDates refuses a name that YAML reads as a date, such as 2026-01-31 without quotes.
// The provider's release of the YAML library cannot decode that as text, though ours can.
func checkDates(text string) error {
	var n names
	if err := decode(text, &n); err != nil {
		return err
	}
	values := append([]yaml.Node{n.Pool, n.Prefix, n.Interface}, n.Extensions...)
	for _, disk := range n.Disks {
		values = append(values, disk.Pool, disk.Prefix, disk.Name)
	}
	for _, nic := range n.NICs {
		values = append(values, nic.Interface)
	}
	for _, value := range values {
		if value.ShortTag() == "!!timestamp" {
			return fmt.Errorf("providerdata has %.40s in line %d, which the provider takes for a date and cannot decode: put it in quotes", value.Value, value.Line)
		}
	}
	return nil
}
