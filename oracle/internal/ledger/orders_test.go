package ledger

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhatOmniWantsIsPending(t *testing.T) {
	leaving := requestOf("w", "w-1")
	leaving.TearingDown = true
	failed := requestOf("w", "w-1")
	failed.Failed = true
	gone := setOf("w", 1)
	gone.TearingDown = true
	requestSet := func(count int) []RequestSet {
		return []RequestSet{{ID: "w", ProviderID: "truenas", Count: count, Shape: small.Shape}}
	}
	for name, c := range map[string]struct {
		view    OmniView
		charged int
	}{
		"a set scaled by hand":               {OmniView{Sets: []Set{setOf("w", 3)}}, 3},
		"a request fills a unit":             {OmniView{Sets: []Set{setOf("w", 3)}, Requests: []MachineRequest{requestOf("w", "w-1")}}, 3},
		"a failed request can still start":   {OmniView{Sets: []Set{setOf("w", 1)}, Requests: []MachineRequest{failed}}, 1},
		"a leaving request gets a successor": {OmniView{Sets: []Set{setOf("w", 1)}, Requests: []MachineRequest{leaving}}, 2},
		"but not in a leaving set":           {OmniView{Sets: []Set{gone}, Requests: []MachineRequest{leaving}}, 1},
		"the request set is larger":          {OmniView{Sets: []Set{setOf("w", 1)}, RequestSets: requestSet(4)}, 4},
		"a request set alone":                {OmniView{RequestSets: requestSet(2)}, 2},
		"a request alone":                    {OmniView{Requests: []MachineRequest{requestOf("", "bare")}}, 1},
		"another provider's request":         {OmniView{Requests: []MachineRequest{{ID: "x", ProviderID: "proxmox", Shape: small.Shape}}}, 0},
		"a set of machines picked by hand":   {OmniView{Sets: []Set{{ID: "w", Count: 3}}}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			c.view.Classes = []Class{small}
			assert.Equal(t, 10-c.charged, newBench(t, func(b *bench) { b.omni = c.view }).fits())
		})
	}
}

func TestARequestKeepsItsSizeWhenItsClassShrinks(t *testing.T) {
	old := requestOf("w", "w-1")
	old.Shape.Memory = 16 * GiB
	b := newBench(t, func(b *bench) { b.omni.Sets, b.omni.Requests = []Set{setOf("w", 1)}, []MachineRequest{old} })
	assert.Equal(t, 16*GiB+128*MiB, b.budget().Memory.Pending)
}

func TestEachResourceLeavesPendingOnItsOwn(t *testing.T) {
	request := requestOf("w", "w-1")
	request.Shape.Disks = []Disk{{Size: 40 * GiB}, {Size: 100 * GiB}}
	b := newBench(t, func(b *bench) { b.omni.Requests = []MachineRequest{request} })
	root, extra := thick("tank/omni-vms/w-1", 40*GiB), thick("tank/omni-vms/w-1-disk-1", 100*GiB)
	pending := func() [2]Bytes { return [2]Bytes{b.budget().Memory.Pending, b.budget().Pools[0].Pending} }
	assert.Equal(t, [2]Bytes{4*GiB + 128*MiB, root.Reserved + extra.Reserved}, pending())

	b.nas.Zvols = []Zvol{root}
	b.readHost()
	assert.Equal(t, [2]Bytes{4*GiB + 128*MiB, extra.Reserved}, pending())

	b.nas.VMs = []VM{{RequestID: "w-1", State: VMStopped, CPUs: 2, Memory: 4 * GiB}}
	b.readHost()
	assert.Equal(t, [2]Bytes{0, extra.Reserved}, pending())

	b.nas.Zvols = []Zvol{root, extra}
	b.readHost()
	assert.Equal(t, [2]Bytes{}, pending())
	assert.Equal(t, 9, b.fits())
}

func TestAVMIsMatchedToItsRequest(t *testing.T) {
	for name, c := range map[string]struct {
		vm   VM
		fits int
	}{
		"by description":                {VM{RequestID: "dev-w-1"}, 9},
		"by UUID":                       {VM{UUID: "0198"}, 9},
		"by name":                       {VM{Name: "omni_truenas_dev_w_1"}, 9},
		"by an old provider's name":     {VM{Name: "omni_dev_w_1"}, 9},
		"never against its description": {VM{Name: "omni_truenas_dev_w_1", RequestID: "dev.w.1"}, 8},
	} {
		t.Run(name, func(t *testing.T) {
			request := requestOf("dev-w", "dev-w-1")
			request.UUID = "0198"
			c.vm.State, c.vm.Memory = VMRunning, 4*GiB
			assert.Equal(t, c.fits, newBench(t, func(b *bench) { b.nas.VMs, b.omni.Requests = []VM{c.vm}, []MachineRequest{request} }).fits())
		})
	}
}

func TestADroppedMachineWaitsForALaterRead(t *testing.T) {
	for name, wanted := range map[string]OmniView{
		"a request":        {Requests: []MachineRequest{requestOf("w", "w-1")}},
		"an unfilled unit": {Sets: []Set{setOf("w", 1)}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, func(b *bench) { b.omni.Sets, b.omni.Requests = wanted.Sets, wanted.Requests })
			slow := b.nas
			slow.Began = b.now.Add(time.Microsecond)
			b.omni.Sets, b.omni.Requests = nil, nil
			b.readOmni()
			b.ObserveHost("nas", slow)
			assert.Equal(t, 9, b.fits())
			assert.Equal(t, MachineDropped, b.Machines()[0].State)
			assert.Equal(t, []string{"nas"}, b.Unconfirmed())

			b.readHost()
			assert.Equal(t, 10, b.fits())
			assert.Empty(t, b.Unconfirmed())
		})
	}
}

func TestFillingAUnitChargesItOnce(t *testing.T) {
	b := newBench(t, func(b *bench) { b.omni.Sets = []Set{setOf("w", 2)} })
	b.omni.Requests = []MachineRequest{requestOf("w", "w-1")}
	b.readOmni()
	assert.Equal(t, 8, b.fits())
}

func TestMachinesSayWhoseAndWhy(t *testing.T) {
	failed := requestOf("w", "w-1")
	failed.Failed, failed.Error = true, "failed to create zvol"
	b := newBench(t, func(b *bench) {
		b.nas.VMs = []VM{running("desktop", GiB)}
		b.omni.Sets, b.omni.Requests = []Set{setOf("w", 3)}, []MachineRequest{failed}
	})
	b.reserve(Request{Class: "small", Count: 2})
	var got [][]any
	for _, m := range b.Machines() {
		got = append(got, []any{m.Name, m.Line, m.State, m.Count, m.Cluster, m.Error})
	}
	require.Equal(t, [][]any{
		{"desktop", LineVMs, MachineState(VMRunning), 1, "", ""},
		{"w", LinePending, MachineWanted, 2, "batch", ""},
		{"w-1", LinePending, MachineFailed, 1, "batch", "failed to create zvol"},
		{"r1", LineHeld, MachineReserved, 2, "", ""},
	}, got)
}
