package scenario

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/demo"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/sim/providersim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source/truenas"
)

const handVMName = "started_by_hand"

// weekHost is the demo's host. The simulated NAS and provider build, refuse and measure.
type weekHost struct {
	t   *testing.T
	nas *nassim.NAS
	// failedVMs counts the VMs that could not be created or started.
	failedVMs int

	// oracle is nil on a host without Headroom.
	oracle *site
	// guestsChanged and appsChanged say what has happened since the last read.
	guestsChanged, appsChanged bool
	// memory is what the host's next sample will say.
	memory model.LiveMemory
}

func startWeekHost(t *testing.T) *weekHost {
	config := demo.NAS()
	config.VMs = append(config.VMs,
		nassim.VM{Name: "control_planes", VCPUs: 8, Memory: 16 * nassim.GiB, State: nassim.Running},
		nassim.VM{Name: handVMName, VCPUs: 4, Memory: handVMSize})
	// The week's reads are minutes apart, and so within the host's limit on logins.
	config.LoginWindow = time.Nanosecond
	nas, err := nassim.Start(config)
	require.NoError(t, err)
	t.Cleanup(nas.Close)
	nas.TouchAll()
	return &weekHost{t: t, nas: nas, guestsChanged: true}
}

func (h *weekHost) provider() providersim.Builder {
	return providersim.Builder{NAS: h.nas, DefaultPool: "tank"}
}

// build says whether the VM runs.
func (h *weekHost) build(name string, shape model.Shape) bool {
	data := fmt.Sprintf("{cpus: %d, memory: %d, disk_size: %d}", shape.CPUs, shape.Memory/model.MiB, shape.Disks[0].Size/model.GiB)
	if h.provider().Build(name, data) != nil {
		h.failedVMs++
		_ = h.provider().Remove(name) // It may have failed before there was anything to remove.
		return false
	}
	h.nas.TouchAll()
	h.guestsChanged = true
	return true
}

func (h *weekHost) remove(name string) {
	require.NoError(h.t, h.provider().Remove(name))
	h.guestsChanged = true
	if h.oracle != nil {
		h.oracle.remove(name)
	}
}

// followOwner does what the host's owner does in a minute, without asking anybody.
func (h *weekHost) followOwner(load *weekLoad, now int) {
	before := max(now-1, 0)
	if load.appGiB[now] != load.appGiB[before] {
		h.nas.SetAppMemory(int64(load.appGiB[now]) * nassim.GiB)
		h.appsChanged = true
	}
	if load.handVM[now] == load.handVM[before] {
		return
	}
	if vm, _ := h.nas.VM(handVMName); vm.State == nassim.Running {
		require.NoError(h.t, h.nas.StopVM(handVMName))
	} else if load.handVM[now] == 1 && h.nas.StartVM(handVMName) != nil {
		h.failedVMs++
	}
	h.nas.TouchAll()
	h.guestsChanged = true
}

// poll is the read that begins a minute. It brings a sample from the middle of the minute before.
// So the oracle learns of an app's growth a minute late.
func (h *weekHost) poll(now time.Time) {
	if h.oracle == nil {
		return
	}
	sample := h.memory
	sample.NotBefore, sample.Arrived = now.Add(-45*time.Second), now.Add(-30*time.Second)
	h.oracle.nas.Live = sample
	h.oracle.at(now)
}

// readIfChanged has the real source read the host, so the ledger knows only what TrueNAS would tell it.
// The oracle sees a guest start or stop at once, as TrueNAS sends an event. Its sample stays the old one until the next poll.
func (h *weekHost) readIfChanged() {
	if h.oracle == nil || (!h.guestsChanged && !h.appsChanged) {
		return
	}
	source, err := truenas.New(truenas.Config{URL: h.nas.URL(), APIKey: h.nas.APIKey(), CAPEM: h.nas.CAPEM()}, slog.New(slog.DiscardHandler))
	require.NoError(h.t, err)
	inspection, err := source.Inspect(h.t.Context())
	require.NoError(h.t, err)

	view := inspection.View
	h.memory = view.Live
	if h.guestsChanged {
		// The week has a clock of its own, and the host stands still while it is read.
		view.Ended, view.GuestsChanged, view.Live = time.Time{}, h.oracle.now, h.oracle.nas.Live
		h.oracle.nas, h.oracle.simulated = view, true
		h.oracle.at(h.oracle.now)
	}
	h.guestsChanged, h.appsChanged = false, false
}
