package pvesim

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

var dnsName = regexp.MustCompile(`^(?i)([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)*[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)

// CreateGuest makes a guest and returns its ID. Only thick storage can lack room for it.
// With Running it is also started, and if that fails, it stays as a stopped guest whose ID comes with the error.
func (c *Cluster) CreateGuest(spec Guest) (id int, err error) {
	err = c.change(func() *Error {
		g, err := c.create(spec)
		if err != nil {
			return c.noteRefusal("create", spec.Name, err)
		}
		id = g.ID
		if spec.Running {
			return c.noteRefusal("start", g.Name, c.start(g))
		}
		return nil
	})
	return id, err
}

func (c *Cluster) create(spec Guest) (*guest, *Error) {
	g, err := c.newGuest(spec)
	if err != nil {
		return nil, err
	}
	g.Running = false
	if err := c.checkWritable(g.Node); err != nil {
		return nil, err
	}
	if err := c.checkSettings(g.Guest); err != nil {
		return nil, err
	}
	if err := c.checkRoom(g, g.Disks, g.Node); err != nil {
		return nil, taskFailure("unable to create VM %d - %s", g.ID, err.Message)
	}
	c.add(g)
	return g, nil
}

func (c *Cluster) checkSettings(g Guest) *Error {
	switch {
	case g.ID < firstID:
		return badParam("vmid", "value must have a minimum value of %d", firstID)
	case g.Name != "" && !dnsName.MatchString(g.Name):
		return badParam("name", "invalid format - value does not look like a valid DNS name")
	case g.memory() < 16*MiB:
		return badParam("memory", "value must have a minimum value of 16")
	case !slices.Contains([]string{"", "2", "1024", "any"}, g.HugePages):
		return badParam("hugepages", "value '%s' does not have a value in the enumeration 'any, 2, 1024'", g.HugePages)
	}
	for _, disk := range g.Disks {
		if !slices.Contains(c.storage(disk.Storage).Content, g.content()) {
			return badParam("storage", "storage '%s' does not support vm images", disk.Storage)
		}
	}
	return nil
}

func (c *Cluster) checkWritable(node string) *Error {
	if err := c.node(node).silence(); err != nil {
		return err
	}
	if !c.quorate() {
		return failure("cluster not ready - no quorum?")
	}
	return nil
}

// act does something to a guest through its node, and notes a refusal.
func (c *Cluster) act(action string, id int, do func(*guest) *Error) error {
	return c.change(func() *Error {
		g := c.guests[id]
		if g == nil {
			return unknownGuest(id)
		}
		return c.actOn(g, action, do)
	})
}

func (c *Cluster) actOn(g *guest, action string, do func(*guest) *Error) *Error {
	err := c.checkWritable(g.Node)
	if err == nil {
		err = do(g)
	}
	return c.noteRefusal(action, g.Name, err)
}

func (g *guest) checkUnlocked() *Error {
	if g.Lock != "" {
		return taskFailure("VM is locked (%s)", g.Lock)
	}
	return nil
}

// StartGuest starts a guest. Proxmox checks vCPUs, storages, devices and huge pages, but never free RAM.
func (c *Cluster) StartGuest(id int) error { return c.act("start", id, c.start) }

func (c *Cluster) start(g *guest) *Error {
	switch {
	case g.Template:
		return taskFailure("you can't start a vm if it's a template")
	case g.Running:
		return taskFailure("VM %d already running", g.ID)
	case g.Lock != "":
		return g.checkUnlocked()
	}
	g.Guest = g.withPending()
	if err := c.checkRunnable(g, c.node(g.Node)); err != nil {
		return err
	}
	claims, err := c.claimDevices(g, c.claimsOn(g.Node))
	if err != nil {
		return err
	}
	g.Running, g.claims, g.startedAt = true, claims, time.Now()
	return nil
}

func (c *Cluster) checkRunnable(g *guest, n *node) *Error {
	for _, disk := range g.Disks {
		if err := c.storage(disk.Storage).checkActive(n.Name); err != nil && !disk.Unused {
			return err
		}
	}
	if !g.Container && g.vcpus() > n.CPUs {
		return taskFailure("MAX %d vcpus allowed per VM on this node", n.CPUs)
	}
	isQ35 := strings.Contains(fmt.Sprint(g.Options["machine"]), "q35")
	if !isQ35 && slices.ContainsFunc(g.Devices, func(d Device) bool { return d.PCIe }) {
		return taskFailure("q35 machine model is not enabled")
	}
	return c.checkHugePages(g, n)
}

// StopGuest stops a guest, which frees its RAM and devices and applies its pending changes.
func (c *Cluster) StopGuest(id int) error { return c.act("stop", id, c.stop) }

func (c *Cluster) stop(g *guest) *Error {
	if err := g.checkUnlocked(); err != nil {
		return err
	}
	g.powerOff()
	g.Guest = g.withPending()
	return nil
}

// DeleteGuest removes a stopped guest with its disks.
func (c *Cluster) DeleteGuest(id int) error { return c.act("delete", id, c.destroy) }

func (c *Cluster) destroy(g *guest) *Error {
	if g.Running {
		return failure("VM %d is running - destroy failed", g.ID)
	}
	if err := g.checkUnlocked(); err != nil {
		return err
	}
	delete(c.guests, g.ID)
	return nil
}

// MigrateGuest moves a guest and its local disks to another node in one instant. Free RAM is not checked.
// A VM with devices moves only while it is stopped, and only if the target has their mappings.
func (c *Cluster) MigrateGuest(id int, target string) error {
	return c.act("migrate", id, func(g *guest) *Error {
		n := c.node(target)
		switch {
		case n == nil:
			return failure("no such cluster node '%s'", target)
		case target == g.Node:
			return badParam("target", "target is local node.")
		case !n.answers():
			return taskFailure("Can't connect to destination address using public key")
		case g.Lock != "":
			return g.checkUnlocked()
		case slices.ContainsFunc(g.Devices, func(d Device) bool { return g.Running || len(c.mapping(d.Mapping).Devices[target]) == 0 }):
			return taskFailure("can't migrate VM which uses local devices")
		}
		local := slices.DeleteFunc(slices.Clone(g.Disks), func(d Disk) bool { return c.storage(d.Storage).Shared })
		if err := c.checkRoom(g, local, target); err != nil {
			return err
		}
		if g.Running {
			if err := c.checkRunnable(g, n); err != nil {
				return err
			}
		}
		g.Node = target
		return nil
	})
}
