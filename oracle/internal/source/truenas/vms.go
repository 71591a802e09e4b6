package truenas

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// incusDefaultMemory is what Incus gives a VM that sets no limit.
const incusDefaultMemory = model.GiB

var providerDescription = regexp.MustCompile(`^Managed by Omni infra provider \(request-id: ([^\s)]+)\)`)

type vmRow struct {
	ID          int64  `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description"`
	UUID        string `json:"uuid"`
	MemoryMiB   int64  `json:"memory"`
	MinMiB      int64  `json:"min_memory"`
	Sockets     int32  `json:"vcpus"`
	Cores       int32  `json:"cores"`
	Threads     int32  `json:"threads"`
	Autostart   *bool  `json:"autostart"`
	Status      struct {
		State  string `json:"state"`
		Domain string `json:"domain_state"`
	} `json:"status"`
	Devices []struct {
		Attributes struct {
			Type string `json:"dtype"`
			Path string `json:"path"`
		} `json:"attributes"`
	} `json:"devices"`
}

func (b *builder) addVMs(listing rows) {
	// From 26 on, a host that cannot reach libvirt shows every VM as STOPPED with
	// no domain state, just as it shows one that has never started. libvirtProbe tells them apart.
	libvirtAnswers := reportsLibvirtErrors(b.Version)
	vms, intact := make([]vmRow, len(listing)), make([]bool, len(listing))
	for i, text := range listing {
		vms[i], intact[i] = decodeRow[vmRow](text)
		libvirtAnswers = libvirtAnswers || vms[i].Status.Domain != "" && vms[i].Status.State != "ERROR"
	}
	for i, row := range vms {
		vm := model.VM{
			Name:      row.Name,
			UUID:      strings.ToLower(row.UUID),
			State:     stateOf(row.Status.State, intact[i] && libvirtAnswers),
			Autostart: row.Autostart == nil || *row.Autostart,
			CPUs:      row.cpus(),
			Memory:    model.MiB.Times(row.MemoryMiB),
			MinMemory: model.MiB.Times(row.MinMiB),
			Zvols:     row.zvols(),

			Passthrough: row.hasPCIDevice(),
		}
		if vm.State == model.VMUnknown {
			vm.AskID = row.ID
		}
		if match := providerDescription.FindStringSubmatch(row.Description); match != nil {
			vm.RequestID = match[1]
		}
		b.addVM(vm)
	}
}

// cpus is 0 if a factor is unreadable.
func (row vmRow) cpus() int64 {
	cpus := int64(1)
	for _, factor := range []int32{row.Sockets, row.Cores, row.Threads} {
		cpus = min(cpus*int64(max(factor, 0)), math.MaxInt32)
	}
	return cpus
}

func (row vmRow) zvols() []string {
	var names []string
	for _, device := range row.Devices {
		if name, ok := strings.CutPrefix(device.Attributes.Path, "/dev/zvol/"); ok {
			names = append(names, strings.ReplaceAll(name, "+", " ")) // device paths write a space as +
		}
	}
	return names
}

func (row vmRow) hasPCIDevice() bool {
	for _, device := range row.Devices {
		if device.Attributes.Type == "PCI" {
			return true
		}
	}
	return false
}

func stateOf(word string, believeStopped bool) model.VMState {
	switch {
	case word == "RUNNING":
		return model.VMRunning
	case word == "SUSPENDED", word == "FROZEN":
		return model.VMSuspended
	case word == "STOPPED" && believeStopped:
		return model.VMStopped
	default:
		return model.VMUnknown
	}
}

// addVM charges the whole host for a size that is unknown.
func (b *builder) addVM(vm model.VM) {
	if vm.Memory <= 0 {
		vm.Memory = b.Memory
		b.warn("the memory of VM %s is unreadable, so it counts as all of the host's: check the VM in TrueNAS", quote(vm.Name))
	}
	if vm.CPUs <= 0 {
		vm.CPUs = b.Cores
		b.warn("the CPU count of VM %s is unreadable, so it counts as all of the host's: check the VM in TrueNAS", quote(vm.Name))
	}
	b.VMs = append(b.VMs, vm)
}

// instanceRow is an Incus guest.
type instanceRow struct {
	Name      string       `json:"name"`
	Type      string       `json:"type"`
	Status    string       `json:"status"`
	Memory    *model.Bytes `json:"memory"`
	CPU       string       `json:"cpu"`
	Autostart *bool        `json:"autostart"`
}

func (b *builder) addInstances(listing rows) {
	for _, text := range listing {
		row, intact := decodeRow[instanceRow](text)
		if row.Type == "CONTAINER" {
			continue
		}
		vm := model.VM{
			Name:      row.Name,
			State:     stateOf(row.Status, intact),
			Autostart: row.Autostart == nil || *row.Autostart,
			Incus:     true,
			CPUs:      incusCPUs(cmp.Or(row.CPU, "1")),
		}
		if row.Memory != nil {
			vm.Memory = row.Memory.Times(1)
		} else if intact {
			vm.Memory = incusDefaultMemory
			b.warn("Incus VM %s shows no memory size, so it counts as Incus's default of %s: set its size in TrueNAS", quote(vm.Name), vm.Memory)
		}
		b.addVM(vm)
	}
}

// incusCPUs reads a count ("4") or a set of pinned cores ("0-3,8"); else it is 0.
func incusCPUs(limit string) int64 {
	if count, err := strconv.ParseUint(limit, 10, 16); err == nil {
		return int64(count)
	}
	var cpus int64
	for span := range strings.SplitSeq(limit, ",") {
		from, to, _ := strings.Cut(strings.TrimSpace(span), "-")
		first, firstErr := strconv.ParseUint(from, 10, 16)
		last, lastErr := strconv.ParseUint(cmp.Or(to, from), 10, 16)
		if firstErr != nil || lastErr != nil || last < first {
			return 0
		}
		cpus += int64(last-first) + 1
	}
	return cpus
}
