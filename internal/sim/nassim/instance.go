package nassim

import (
	"cmp"
	"slices"
)

// incusDefaultMemory is what Incus gives a VM that sets no limit.
const incusDefaultMemory = GiB

// Instance is an Incus guest, which only the 25.x releases have. It is not in vm.query and passes no start gate.
type Instance struct {
	Name      string
	Container bool
	Memory    int64  // 0 reads as null
	CPU       string // a count such as "4" or a set such as "0-3"; empty reads as null
	Autostart bool
	State     State // default Stopped
	Touched   int64 // RAM in use; a guest touches 512 MiB when it boots
}

func (i *Instance) limit() int64 { return cmp.Or(i.Memory, incusDefaultMemory) }

func (n *NAS) defineInstance(instance Instance) *Error {
	switch {
	case n.cfg.Release == Release26:
		return refuse(EINVAL, "TrueNAS 26 has no Incus")
	case instance.Name == "" || instance.Memory < 0:
		return invalid("virt_instance_create", "An instance needs a name, and its memory cannot be negative")
	case slices.ContainsFunc(n.instances, func(other *Instance) bool { return other.Name == instance.Name }):
		return refuse(EEXIST, "Instance %s already exists", instance.Name)
	}
	instance.State = cmp.Or(instance.State, Stopped)
	instance.Touched = min(max(instance.Touched, bootTouch), instance.limit())
	n.instances = append(n.instances, &instance)
	return nil
}

// CreateInstance adds an Incus guest in the state that it names.
func (n *NAS) CreateInstance(instance Instance) error {
	return n.change("virt.instance.create", instance.Name, func() *Error {
		if err := n.defineInstance(instance); err != nil {
			return err
		}
		n.publish(event{Msg: "added", Collection: "virt.instance.query", ID: instance.Name, Fields: instanceRow(n.instances[len(n.instances)-1])})
		return nil
	})
}

// DeleteInstance removes an Incus guest.
func (n *NAS) DeleteInstance(name string) error {
	return n.change("virt.instance.delete", name, func() *Error {
		i := slices.IndexFunc(n.instances, func(instance *Instance) bool { return instance.Name == name })
		if i < 0 {
			return refuse(ENOENT, "Instance %s does not exist", name)
		}
		n.instances = slices.Delete(n.instances, i, i+1)
		n.publish(event{Msg: "removed", Collection: "virt.instance.query", ID: name})
		return nil
	})
}
