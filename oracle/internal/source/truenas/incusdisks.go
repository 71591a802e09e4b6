package truenas

import (
	"errors"
	"strings"
	"time"
)

// incusDataset is where Incus keeps its disks on each pool. No walk shows it.
const incusDataset = "/.ix-virt/"

// deviceListLife is how long an Incus VM's list of disks is reused. Each one makes the host list all its instances.
const deviceListLife = time.Minute

func isIncusDisk(zvol string) bool { return strings.Contains(zvol, incusDataset) }

// incusDevice is a row of virt.instance.device_list.
type incusDevice struct {
	Type        string `json:"dev_type"`
	Source      string `json:"source"`
	Destination string `json:"destination"`
	Pool        string `json:"storage_pool"`
}

// zvol names the zvol behind a device of an instance, if it has one.
func (d incusDevice) zvol(instance string) (name string, ok bool) {
	isPath := strings.Contains(d.Source, "/")
	switch {
	case d.Type != "DISK":
		return "", false
	case isPath:
		name, ok = strings.CutPrefix(d.Source, "/dev/zvol/")
		return strings.ReplaceAll(name, "+", " "), ok
	case d.Pool == "":
		return "", false
	case d.Source == "":
		return d.Pool + incusDataset + "virtual-machines/" + instance + ".block", d.Destination == "/"
	default:
		// From 25.10 on, the pool's name is written before the volume's.
		return d.Pool + incusDataset + "custom/default_" + strings.TrimPrefix(d.Source, d.Pool+"_"), true
	}
}

// incusDisks remembers the zvols of each Incus VM, which its row in virt.instance.query does not name.
type incusDisks struct {
	since time.Time
	zvols map[string][]string
}

// attach gives the view's Incus VMs their zvols.
func (d *incusDisks) attach(c *conn, b *builder) error {
	if time.Since(d.since) >= deviceListLife {
		d.since, d.zvols = time.Now(), map[string][]string{}
	}
	for i := range b.VMs {
		vm := &b.VMs[i]
		if !vm.Incus {
			continue
		}
		if _, listed := d.zvols[vm.Name]; !listed {
			err := d.list(c, vm.Name)
			// The VM may have been deleted just now, so a refusal does not fail the read.
			if _, refused := errors.AsType[*callError](err); refused && !needsLogin(err) {
				b.warn("the disks of Incus VM %s are not known, so their growth is not charged: %v", quote(vm.Name), err)
			} else if err != nil {
				return err
			}
		}
		vm.Zvols = d.zvols[vm.Name]
	}
	return nil
}

func (d *incusDisks) list(c *conn, instance string) error {
	devices, err := askList[incusDevice](c, "virt.instance.device_list", instance)
	if err != nil {
		return err
	}
	var zvols []string
	for _, device := range devices {
		if name, ok := device.zvol(instance); ok {
			zvols = append(zvols, name)
		}
	}
	d.zvols[instance] = zvols
	return nil
}

// warnOfHiddenDisks is for a release that cannot open what Incus keeps.
func (b *builder) warnOfHiddenDisks() {
	for _, vm := range b.VMs {
		if hidden, _ := partition(vm.Zvols, isIncusDisk); len(hidden) > 0 {
			b.warn("TrueNAS before 25.10 hides the disks of Incus VM %s, so their growth is not charged: let disk.keepFree cover it", quote(vm.Name))
		}
	}
}
