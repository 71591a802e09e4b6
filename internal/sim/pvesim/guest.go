package pvesim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

const (
	firstID       = 100
	defaultMemory = 512 * MiB
	bootTouch     = 256 * MiB
)

type guest struct {
	Guest
	startedAt time.Time
	claims    []claim
}

func (g Guest) clone() Guest {
	g.Disks, g.Devices, g.Tags = slices.Clone(g.Disks), slices.Clone(g.Devices), slices.Clone(g.Tags)
	g.Options = maps.Clone(g.Options)
	if g.Pending != nil {
		pending := *g.Pending
		pending.Devices = slices.Clone(pending.Devices)
		g.Pending = &pending
	}
	return g
}

// withPending is the guest as it will be after its next start.
func (g Guest) withPending() Guest {
	if p := g.Pending; p != nil {
		g.Memory, g.Cores, g.Sockets = cmp.Or(p.Memory, g.Memory), cmp.Or(p.Cores, g.Cores), cmp.Or(p.Sockets, g.Sockets)
		if p.Devices != nil {
			g.Devices = p.Devices
		}
		g.Pending = nil
	}
	return g
}

func (g Guest) memory() int64 { return cmp.Or(g.Memory, defaultMemory) }

func (g Guest) vcpus() int { return max(1, g.Cores) * max(1, g.Sockets) }

// kind is the guest's type as paths and rows spell it.
func (g Guest) kind() string {
	if g.Container {
		return "lxc"
	}
	return "qemu"
}

// content is what a storage must accept to hold the guest's disks.
func (g Guest) content() string {
	if g.Container {
		return "rootdir"
	}
	return "images"
}

func (g *guest) powerOff() { g.Running, g.claims = false, nil }

func running(guests []*guest) []*guest {
	return slices.DeleteFunc(slices.Clone(guests), func(g *guest) bool { return !g.Running })
}

func (c *Cluster) freeID(from int) int {
	for c.guests[from] != nil {
		from++
	}
	return from
}

// newGuest fills in the defaults, and checks that what the guest names exists.
func (c *Cluster) newGuest(spec Guest) (*guest, *Error) {
	g := &guest{Guest: spec.clone(), startedAt: time.Now()}
	g.Node = cmp.Or(g.Node, c.nodes[0].Name)
	g.Touched = cmp.Or(g.Touched, bootTouch)
	if g.ID == 0 {
		g.ID = c.freeID(firstID)
	}
	if other := c.guests[g.ID]; other != nil {
		return nil, failure("unable to create VM %d - VM %d already exists on node '%s'", g.ID, g.ID, other.Node)
	}
	return g, c.checkNames(g.Guest)
}

func (c *Cluster) checkNames(g Guest) *Error {
	if c.node(g.Node) == nil {
		return unknownNode(g.Node)
	}
	for _, disk := range g.Disks {
		if c.storage(disk.Storage) == nil {
			return failure("storage '%s' does not exist", disk.Storage)
		}
	}
	return nil
}

func (c *Cluster) add(g *guest) {
	c.guests[g.ID] = g
	if g.Pool != "" {
		c.pools[g.Pool] = true
	}
}

// seedGuests adds the guests of the Config. Those that name an ID go first, so that no other takes it.
func (c *Cluster) seedGuests() error {
	specs := slices.Clone(c.cfg.Guests)
	slices.SortStableFunc(specs, func(a, b Guest) int { return cmp.Compare(bit(a.ID == 0), bit(b.ID == 0)) })
	next := firstID
	for _, spec := range specs {
		if spec.ID == 0 {
			next = c.freeID(next)
			spec.ID = next
		}
		g, err := c.newGuest(spec)
		if err != nil {
			return fmt.Errorf("guest %q: %w", spec.Name, err)
		}
		g.Running = g.Running && !g.Template && c.node(g.Node).State != Offline
		if g.Running && len(g.Devices) > 0 {
			// A guest that finds no device still runs, and the judge reports it.
			g.claims, _ = c.claimDevices(g, c.claimsOn(g.Node))
		}
		c.add(g)
	}
	return nil
}

// Guests lists the guests by ID.
func (c *Cluster) Guests() (guests []Guest) {
	c.locked(func() {
		for _, g := range c.guestsByID() {
			guests = append(guests, g.clone())
		}
	})
	return guests
}

// Guest finds a guest by its ID.
func (c *Cluster) Guest(id int) (found Guest, ok bool) {
	c.locked(func() {
		if g := c.guests[id]; g != nil {
			found, ok = g.clone(), true
		}
	})
	return found, ok
}

// GuestNamed finds the guest with a name. Names need not be unique, and the lowest ID wins.
func (c *Cluster) GuestNamed(name string) (found Guest, ok bool) {
	c.locked(func() {
		for _, g := range c.guests {
			if g.Name == name && (!ok || g.ID < found.ID) {
				found, ok = g.clone(), true
			}
		}
	})
	return found, ok
}

// UpdateGuest edits a guest behind Proxmox's back, so nothing is refused for want of room.
// Its ID, node and power stay as they are. The function must not call the cluster.
func (c *Cluster) UpdateGuest(id int, update func(*Guest)) error {
	return c.change(func() *Error {
		g := c.guests[id]
		if g == nil {
			return unknownGuest(id)
		}
		edited := g.clone()
		update(&edited)
		edited.ID, edited.Node, edited.Running = g.ID, g.Node, g.Running
		if err := c.checkNames(edited); err != nil {
			return err
		}
		g.Guest = edited
		c.add(g)
		return nil
	})
}

func unknownGuest(id int) *Error { return failure("VM %d does not exist", id) }
