package pvesim

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// visible is the guest as its config file has it. During creation that file holds only the lock.
func (g Guest) visible() Guest {
	if g.Lock == LockCreate {
		return Guest{ID: g.ID, Node: g.Node, Container: g.Container, Lock: g.Lock}
	}
	return g
}

// guestStatus is what a node says of a guest.
type guestStatus struct {
	name              string
	running, template bool
	cpus              int
	memory, resident  int64
	bootDisk, uptime  int64
}

func (g *guest) status(n *node) guestStatus {
	v := g.visible()
	s := guestStatus{
		name: cmp.Or(v.Name, fmt.Sprintf("VM %d", g.ID)), running: g.Running, template: v.Template,
		cpus: min(v.vcpus(), n.CPUs), memory: v.memory(), resident: g.resident(),
	}
	if g.Container {
		s.name, s.cpus = cmp.Or(v.Name, fmt.Sprintf("CT%d", g.ID)), cmp.Or(v.Cores, n.CPUs)
	}
	if len(v.Disks) > 0 && !v.Disks[0].Unused {
		s.bootDisk = v.Disks[0].Size
	}
	if g.Running {
		s.uptime = secondsSince(g.startedAt)
	}
	return s
}

// figures are the keys that a node's list and /cluster/resources have in common.
func (s guestStatus) figures() row {
	entry := row{
		"name": s.name, "status": "stopped", "uptime": s.uptime, "cpu": 0,
		"maxmem": s.memory, "mem": s.resident, "maxdisk": s.bootDisk, "disk": 0, "netin": 0, "netout": 0,
	}
	if s.running {
		entry["status"], entry["cpu"] = "running", idleLoad
	}
	return entry
}

func (g *guest) listRow(n *node) row {
	s, v := g.status(n), g.visible()
	entry := s.figures()
	entry["vmid"], entry["cpus"] = g.ID, s.cpus
	setIfAny(entry, "template", bit(s.template))
	setIfAny(entry, "lock", g.Lock)
	setIfAny(entry, "tags", strings.Join(v.Tags, ";"))
	if g.Running {
		entry["pid"] = 1000 + g.ID
	}
	if g.Container {
		entry["type"], entry["maxswap"], entry["swap"] = "lxc", 512*MiB, 0
		entry["diskread"], entry["diskwrite"] = 0, 0
		return entry
	}
	entry["memhost"] = s.resident
	if v.Balloon > 0 {
		entry["balloon_min"], entry["shares"] = v.Balloon, 1000
	}
	return entry
}

func (c *Cluster) getGuests(kind string) func(*request) (any, *Error) {
	return func(r *request) (any, *Error) {
		rows := []row{}
		for _, g := range c.guestsOn(r.node.Name) {
			if g.kind() == kind && c.may(r, guestPath(g.ID), "VM.Audit") {
				rows = append(rows, g.listRow(r.node))
			}
		}
		return shuffled(rows), nil
	}
}

// guestOf finds the guest that a path names. One that has moved or gone gives a 500, not a 404.
func (c *Cluster) guestOf(r *request, kind string) (*guest, *Error) {
	id, err := strconv.Atoi(r.PathValue("vmid"))
	if err != nil {
		return nil, badParam("vmid", "type check ('integer') failed - got '%s'", r.PathValue("vmid"))
	}
	if g := c.guests[id]; g != nil && g.Node == r.node.Name && g.kind() == kind {
		return g, nil
	}
	return nil, MissingGuest(r.node.Name, kind, id)
}

// MissingGuest is the error for a guest of a kind, "qemu" or "lxc", that is not on a node.
func MissingGuest(node, kind string, id int) *Error {
	folder := strings.Replace(kind, "qemu", "qemu-server", 1)
	return failure("Configuration file 'nodes/%s/%s/%d.conf' does not exist", node, folder, id)
}
