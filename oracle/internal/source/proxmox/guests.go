package proxmox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source/remote"
)

const (
	virtualMachine = "qemu"
	container      = "lxc"

	// refreshedEachRead is how many configs a read fetches though their guests seem unchanged.
	// A list does not show a new data disk or device, or a change of onboot.
	refreshedEachRead = 32
	// mostRounds bounds how often one read follows guests that move as it asks for them.
	mostRounds = 3
)

// guestRow is a guest as its node lists it, which is never out of date. A change to it calls for a look at the config.
type guestRow struct {
	VMID                                 number
	Name, Status, Lock, Tags             text
	MaxMem, MaxDisk, CPUs, Template, PID number
}

// placeRow is a guest as the cluster lists it. Its node and lock are current, and the rest may be old or missing.
type placeRow struct {
	VMID                     number
	Type, Node, HAState      string
	Name, Status, Lock       text
	MaxMem, MaxCPU, Template number
}

// guest is all that is known of one VM or container.
type guest struct {
	place placeRow
	// row is the last that any node has given. isListed says that the guest's own node gave it in this read.
	row      guestRow
	isListed bool

	// config is nil until it has been read.
	config *guestConfig
	// configOf is how the guest was listed when its config was read, at configAt.
	configOf listing
	configAt time.Time
	// hasLeft says that the guest was not on its node any more when its config was asked for.
	hasLeft bool
}

type listing struct {
	node string
	row  guestRow
}

func (g *guest) listing() listing { return listing{g.place.Node, g.row} }

func (s *session) listGuests(ctx context.Context, n *node) error {
	for _, kind := range []string{virtualMachine, container} {
		rows, err := get[[]guestRow](ctx, s.client, n.path("/"+kind))
		if err != nil {
			return err
		}
		n.guests = append(n.guests, rows...)
	}
	return nil
}

// readGuests goes by the cluster's list, which is of one instant. A guest that migrates can slip between the lists of two nodes.
func (s *session) readGuests(ctx context.Context) error {
	spare := refreshedEachRead
	for range mostRounds {
		if err := s.locateGuests(ctx); err != nil {
			return err
		}
		if err := each(ctx, s.dueGuests(spare), s.readConfig); err != nil {
			return err
		}
		if !slices.ContainsFunc(s.guestsByID(), func(g *guest) bool { return g.hasLeft }) {
			return nil
		}
		spare = 0
	}
	for _, g := range s.guestsByID() {
		if g.hasLeft && g.config == nil {
			return fmt.Errorf("the cluster lists guest %d on node %s, which does not have it: if this lasts, check that pve-cluster runs there", g.place.VMID, g.place.Node)
		}
	}
	return nil
}

func (s *session) locateGuests(ctx context.Context) error {
	places, err := get[[]placeRow](ctx, s.client, "/cluster/resources?type=vm")
	if err != nil {
		return err
	}
	guests := make(map[number]*guest, len(places))
	for _, place := range places {
		if s.nodes[place.Node] == nil || place.Type != virtualMachine && place.Type != container {
			return fmt.Errorf("guest %d is of type %.20q on node %.80q, and one of the two is not known: if this lasts, check the cluster's members",
				place.VMID, place.Type, place.Node)
		}
		g := s.guests[place.VMID]
		if g == nil || g.place.Type != place.Type {
			g = &guest{}
		}
		g.place, g.isListed, g.hasLeft = place, false, false
		guests[place.VMID] = g
		if place.Lock == "migrate" {
			s.migrationSeenAt = s.now()
		}
	}
	for _, n := range s.nodes {
		if !n.answers() {
			continue
		}
		for _, row := range n.guests {
			if g := guests[row.VMID]; g != nil && !g.isListed {
				g.row, g.isListed = row, g.place.Node == n.Node
			}
		}
	}
	s.guests = guests
	return nil
}

// dueGuests are those that are new or have changed, and so many of the others, whose configs are the oldest.
func (s *session) dueGuests(spare int) (due []*guest) {
	var unchanged []*guest
	for _, g := range s.guestsByID() {
		switch {
		case !s.nodes[g.place.Node].answers():
		case g.config == nil || !g.isListed || g.configOf != g.listing():
			due = append(due, g)
		default:
			unchanged = append(unchanged, g)
		}
	}
	slices.SortStableFunc(unchanged, func(a, b *guest) int { return a.configAt.Compare(b.configAt) })
	return append(due, unchanged[:min(spare, len(unchanged))]...)
}

func (s *session) readConfig(ctx context.Context, g *guest) error {
	n := s.nodes[g.place.Node]
	return s.ask(ctx, n, func() error {
		// Without current=1, a running guest would be shown with the sizes that it gets at its next start.
		values, err := get[map[string]text](ctx, s.client, n.path(fmt.Sprintf("/%s/%d/config?current=1", g.place.Type, g.place.VMID)))
		if status, ok := errors.AsType[remote.StatusError](err); ok && strings.Contains(status.Status, "does not exist") {
			g.hasLeft = true
			return nil
		}
		if err != nil {
			return err
		}
		config, err := parseConfig(g.place.Type, values)
		if err != nil {
			return fmt.Errorf("guest %d: %w", g.place.VMID, err)
		}
		g.config, g.configOf, g.configAt = &config, g.listing(), s.now()
		return nil
	})
}

// vm describes the guest by the best that is known. Only the cluster's list tells of one on a node that has never answered.
func (g *guest) vm(n *node, devices nodeDevices) model.VM {
	vm := model.VM{
		Name: string(cmp.Or(g.row.Name, g.place.Name)), Node: g.place.Node, State: g.state(n), Autostart: g.isWantedByHA(),
		CPUs: int64(cmp.Or(g.row.CPUs, g.place.MaxCPU)), Memory: cmp.Or(g.row.MaxMem, g.place.MaxMem).bytes(),
	}
	isTemplate := cmp.Or(g.row.Template, g.place.Template) == 1
	if c := g.config; c != nil {
		vm.Name, vm.UUID, vm.CPUs = cmp.Or(c.name, vm.Name), c.uuid, c.cpus
		vm.Memory, vm.HugePages = max(c.memory, g.row.MaxMem.bytes()), c.hasHugePages
		vm.Autostart, isTemplate = vm.Autostart || c.onBoot, c.isTemplate
		vm.Disks, vm.Devices, vm.Passthrough = c.disks, devices.takenBy(c.devices, vm.State == model.VMRunning), len(c.devices) > 0
	}
	vm.Name = cmp.Or(vm.Name, fmt.Sprintf("guest %d", g.place.VMID))
	if isTemplate {
		vm.State, vm.Autostart = model.VMStopped, false
	}
	return vm
}

// state takes a guest that was stopped to stay so on a silent node. One that ran there may run still, or soon again.
func (g *guest) state(n *node) model.VMState {
	switch {
	case g.isListed && g.row.Status == "running":
		return model.VMRunning
	case (g.isListed || n.silence != "") && g.row.Status == "stopped":
		return model.VMStopped
	default:
		return model.VMUnknown
	}
}

// isWantedByHA says that the HA manager keeps the guest running, whatever its onboot.
func (g *guest) isWantedByHA() bool {
	return !slices.Contains([]string{"", "stopped", "request_stop", "disabled", "ignored"}, g.place.HAState)
}
