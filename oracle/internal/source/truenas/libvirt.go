package truenas

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

const (
	// proofLasts is how long libvirt's word that a VM is off stands, if no event speaks against it.
	// TrueNAS logs an exception for each such answer, so it is not asked at every read.
	proofLasts = 30 * time.Minute
	// mostProbes bounds the calls that one read adds. The other VMs are asked about in later reads.
	mostProbes = 20
)

// libvirtProbe tells a VM that is off from one whose libvirt is away.
//
// From 26 on, libvirt knows a VM only once it has started, and vm.query hides a failure to reach
// libvirt. So both kinds are listed alike. vm.get_memory_usage asks libvirt too, and hides nothing.
type libvirtProbe struct {
	// offAt holds, by ID, when libvirt was asked about each VM that it showed to be off.
	offAt map[int64]time.Time
}

// findStoppedVMs marks the VMs of unknown state that libvirt shows to be off, and warns of the rest.
// guestsChanged is when the host last told of a change to a VM.
func (p *libvirtProbe) findStoppedVMs(c *conn, view *model.HostView, guestsChanged time.Time) {
	earlier := p.offAt
	p.offAt = map[int64]time.Time{}
	var unknown, unproved []*model.VM
	for i := range view.VMs {
		vm := &view.VMs[i]
		if vm.AskID == 0 {
			continue
		}
		unknown = append(unknown, vm)
		if at := earlier[vm.AskID]; at.After(guestsChanged) && time.Since(at) < proofLasts {
			p.offAt[vm.AskID] = at
		} else {
			unproved = append(unproved, vm)
		}
	}
	if len(unproved) > 0 && !reportsLibvirtErrors(view.Version) {
		p.ask(c, unproved[:min(len(unproved), mostProbes)])
	}
	for _, vm := range unknown {
		if _, off := p.offAt[vm.AskID]; off {
			vm.State = model.VMStopped
		}
	}
	if left := len(unknown) - len(p.offAt); left > 0 {
		view.Warnings = append(view.Warnings, fmt.Sprintf(
			"TrueNAS cannot tell the state of %d of its VMs, so they are charged as if they ran: if this lasts, check libvirtd on the host", left))
	}
}

// reportsLibvirtErrors says that the release lists a VM as ERROR, and not as STOPPED, while libvirt is away.
func reportsLibvirtErrors(version string) bool { return strings.HasPrefix(version, "25.") }

// ask stops at the first VM that is not shown to be off: libvirt is away, or the listing is out of date.
func (p *libvirtProbe) ask(c *conn, vms []*model.VM) {
	for _, vm := range vms {
		asked := time.Now()
		if !isOff(c, vm.AskID) {
			return
		}
		p.offAt[vm.AskID] = asked
	}
}

// isOff takes only the answers that libvirt gives for a VM without a running domain.
func isOff(c *conn, id int64) bool {
	used, err := ask[int64](c, "vm.get_memory_usage", id)
	refusal, refused := errors.AsType[*callError](err)
	if !refused {
		// The development branch of TrueNAS answers 0 where there is no domain.
		return err == nil && used == 0
	}
	hasNoDomain := strings.Contains(refusal.Data.Reason, "'NoneType' object has no attribute 'memoryStats'")
	return hasNoDomain || strings.Contains(refusal.Data.Reason, "domain is not running")
}
