package ledger_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func TestWhatOmniWantsIsPending(t *testing.T) {
	leaving := requestOf("w", "w-1")
	leaving.TearingDown = true
	failed := requestOf("w", "w-1")
	failed.Failed = true
	gone := setOf("w", 1)
	gone.TearingDown = true
	requestSet := func(count int) []model.RequestSet {
		return []model.RequestSet{{ID: "w", ProviderID: "truenas", Count: count, Shape: small.Shape}}
	}
	for name, c := range map[string]struct {
		view    model.OmniView
		charged int
	}{
		"a set scaled by hand":               {model.OmniView{Sets: []model.Set{setOf("w", 3)}}, 3},
		"a request fills a unit":             {model.OmniView{Sets: []model.Set{setOf("w", 3)}, Requests: []model.MachineRequest{requestOf("w", "w-1")}}, 3},
		"a failed request can still start":   {model.OmniView{Sets: []model.Set{setOf("w", 1)}, Requests: []model.MachineRequest{failed}}, 1},
		"a leaving request gets a successor": {model.OmniView{Sets: []model.Set{setOf("w", 1)}, Requests: []model.MachineRequest{leaving}}, 2},
		"but not in a leaving set":           {model.OmniView{Sets: []model.Set{gone}, Requests: []model.MachineRequest{leaving}}, 1},
		"the request set is larger":          {model.OmniView{Sets: []model.Set{setOf("w", 1)}, RequestSets: requestSet(4)}, 4},
		"a request set alone":                {model.OmniView{RequestSets: requestSet(2)}, 2},
		"a request alone":                    {model.OmniView{Requests: []model.MachineRequest{requestOf("", "bare")}}, 1},
		"another provider's request":         {model.OmniView{Requests: []model.MachineRequest{{ID: "x", ProviderID: "proxmox", Shape: small.Shape}}}, 0},
		"a set of machines picked by hand":   {model.OmniView{Sets: []model.Set{{ID: "w", Count: 3}}}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			c.view.Classes = []model.Class{small}
			assert.Equal(t, 10-c.charged, newBench(t, func(b *bench) { b.omni = c.view }).fits())
		})
	}
}

func TestARequestKeepsItsSizeWhenItsClassShrinks(t *testing.T) {
	old := requestOf("w", "w-1")
	old.Shape.Memory = 16 * model.GiB
	b := newBench(t, func(b *bench) { b.omni.Sets, b.omni.Requests = []model.Set{setOf("w", 1)}, []model.MachineRequest{old} })
	assert.Equal(t, 16*model.GiB+128*model.MiB, b.budget().Memory.Pending)
}

func TestEachResourceLeavesPendingOnItsOwn(t *testing.T) {
	request := requestOf("w", "w-1")
	request.Shape.Disks = []model.Disk{{Size: 40 * model.GiB}, {Size: 100 * model.GiB}}
	b := newBench(t, func(b *bench) { b.omni.Requests = []model.MachineRequest{request} })
	root, extra := thick("tank/omni-vms/w-1", 40*model.GiB), thick("tank/omni-vms/w-1-disk-1", 100*model.GiB)
	pending := func() [2]model.Bytes { return [2]model.Bytes{b.budget().Memory.Pending, b.budget().Pools[0].Pending} }
	assert.Equal(t, [2]model.Bytes{4*model.GiB + 128*model.MiB, root.Reserved + extra.Reserved}, pending())

	b.nas.Zvols = []model.Zvol{root}
	b.readHost()
	assert.Equal(t, [2]model.Bytes{4*model.GiB + 128*model.MiB, extra.Reserved}, pending())

	b.nas.VMs = []model.VM{{RequestID: "w-1", State: model.VMStopped, CPUs: 2, Memory: 4 * model.GiB}}
	b.readHost()
	assert.Equal(t, [2]model.Bytes{0, extra.Reserved}, pending())

	b.nas.Zvols = []model.Zvol{root, extra}
	b.readHost()
	assert.Equal(t, [2]model.Bytes{}, pending())
	assert.Equal(t, 9, b.fits())
}

func TestAVMIsMatchedToItsRequest(t *testing.T) {
	for name, c := range map[string]struct {
		vm   model.VM
		fits int
	}{
		"by description":                {model.VM{RequestID: "dev-w-1"}, 9},
		"by UUID":                       {model.VM{UUID: "0198"}, 9},
		"by name":                       {model.VM{Name: "omni_truenas_dev_w_1"}, 9},
		"by an old provider's name":     {model.VM{Name: "omni_dev_w_1"}, 9},
		"never against its description": {model.VM{Name: "omni_truenas_dev_w_1", RequestID: "dev.w.1"}, 8},
	} {
		t.Run(name, func(t *testing.T) {
			request := requestOf("dev-w", "dev-w-1")
			request.UUID = "0198"
			c.vm.State, c.vm.Memory = model.VMRunning, 4*model.GiB
			assert.Equal(t, c.fits, newBench(t, func(b *bench) { b.nas.VMs, b.omni.Requests = []model.VM{c.vm}, []model.MachineRequest{request} }).fits())
		})
	}
}

func TestADroppedMachineWaitsForALaterRead(t *testing.T) {
	for name, wanted := range map[string]model.OmniView{
		"a request":        {Requests: []model.MachineRequest{requestOf("w", "w-1")}},
		"an unfilled unit": {Sets: []model.Set{setOf("w", 1)}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, func(b *bench) { b.omni.Sets, b.omni.Requests = wanted.Sets, wanted.Requests })
			slow := b.nas
			slow.Began = b.now.Add(time.Microsecond)
			b.omni.Sets, b.omni.Requests = nil, nil
			b.readOmni()
			b.ObserveHost("nas", slow)
			assert.Equal(t, 9, b.fits())
			assert.Equal(t, model.MachineDropped, b.Machines()[0].State)
			assert.Equal(t, []string{"nas"}, b.HostsAwaitingRead())

			b.readHost()
			assert.Equal(t, 10, b.fits())
			assert.Empty(t, b.HostsAwaitingRead())
		})
	}
}

func TestFillingAUnitChargesItOnce(t *testing.T) {
	b := newBench(t, func(b *bench) { b.omni.Sets = []model.Set{setOf("w", 2)} })
	b.omni.Requests = []model.MachineRequest{requestOf("w", "w-1")}
	b.readOmni()
	assert.Equal(t, 8, b.fits())
}

func TestMachinesSayWhoseAndWhy(t *testing.T) {
	failed := requestOf("w", "w-1")
	failed.Failed, failed.Error = true, "failed to create zvol"
	b := newBench(t, func(b *bench) {
		b.nas.VMs = []model.VM{running("desktop", model.GiB)}
		b.omni.Sets, b.omni.Requests = []model.Set{setOf("w", 3)}, []model.MachineRequest{failed}
	})
	b.reserve(model.Request{Class: "small", Count: 2})
	var got [][]any
	for _, m := range b.Machines() {
		got = append(got, []any{m.Name, m.Line, m.State, m.Count, m.Cluster, m.Error})
	}
	require.Equal(t, [][]any{
		{"desktop", model.LineVMs, model.MachineState(model.VMRunning), 1, "", ""},
		{"w", model.LinePending, model.MachineWanted, 2, "batch", ""},
		{"w-1", model.LinePending, model.MachineFailed, 1, "batch", "failed to create zvol"},
		{"r1", model.LineHeld, model.MachineReserved, 2, "", ""},
	}, got)
}
