package proxmox

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform/zfs"
)

// leastUnexplained is more than the metadata of an empty storage.
const leastUnexplained = model.GiB

// viewBuilder turns what a session knows into a view.
type viewBuilder struct {
	*session
	model.HostView
	devices map[string]nodeDevices
}

func (s *session) view() model.HostView {
	b := viewBuilder{session: s, HostView: model.HostView{Pins: true}, devices: devicesByNode(s.mappings)}
	b.addNodes()
	b.addGuests()
	b.addStorages()
	return b.HostView
}

// warn says nothing if there are no names. They take the place of the format's one verb.
func (b *viewBuilder) warn(format string, names []string) {
	if len(names) > 0 {
		b.Warnings = append(b.Warnings, fmt.Sprintf(format, model.Listed(names)))
	}
}

func (b *viewBuilder) addNodes() {
	var unmeasured, shortened []string
	for _, n := range b.nodesByName() {
		memory := cmp.Or(n.status.Memory.Total, n.MaxMem).bytes()
		view := model.NodeView{
			Name: n.Node, Problem: n.problem(), Memory: memory, Cores: int64(cmp.Or(n.status.CPUInfo.CPUs, n.MaxCPU)),
			HugePages: min(b.hugePages, memory), WithoutZFS: !n.hasZFS(), Live: b.liveOf(n),
		}
		if n.hasZFS() {
			view.KeptFree = zfs.DefaultKeptFree(memory)
		}
		counts, lacking := b.devices[n.Node].count()
		view.Devices, shortened = counts, append(shortened, lacking...)
		b.Nodes = append(b.Nodes, view)

		if n.silence == "" && !n.history.tellsARC {
			unmeasured = append(unmeasured, n.Node)
		}
		// The version comes as pve-manager/9.0.3/025864202ebb6109.
		if parts := strings.Split(n.status.PVEVersion, "/"); len(parts) > 1 && b.Version == "" {
			b.Version = parts[1]
		}
	}
	b.warn("some nodes (%s) do not give the size of the ZFS cache, as Proxmox VE 9 does, so their systems' memory is not measured: "+
		"make sure that systemReserve covers it", unmeasured)
	slices.Sort(shortened)
	b.warn("some PCI mappings (%s) have a device that is in another too, and it is counted only for the first by name: put each device in one mapping",
		slices.Compact(shortened))
}

func (b *viewBuilder) addGuests() {
	var migrating, unread []string
	for _, g := range b.guestsByID() {
		vm := g.vm(b.nodes[g.place.Node], b.devices[g.place.Node])
		b.VMs = append(b.VMs, vm)
		if g.place.Lock == "migrate" {
			migrating = append(migrating, vm.Name)
		}
		if g.config == nil {
			unread = append(unread, vm.Name)
		}
	}
	b.warn("some guests (%s) are migrating, and Proxmox does not say where to: each is counted on its old node until it arrives", migrating)
	b.warn("some guests (%s) are on nodes that have not answered yet, so their thin disks on shared storage are not counted: bring those nodes back", unread)
}

func (b *viewBuilder) addStorages() {
	var cluttered []string
	for _, e := range b.tallyStorages() {
		b.Storages = append(b.Storages, e.Storage)
		if e.unexplained() >= leastUnexplained && !slices.Contains(cluttered, e.Name) {
			cluttered = append(cluttered, e.Name)
		}
	}
	b.warn("some thin storages (%s) hold more than their guests' disks, which hides as much of new disks' growth: "+
		"remove snapshots and detached disks, or raise disk.keepFree", cluttered)
}
