package omnisim_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/siderolabs/omni/client/pkg/omni/resources/siderolink"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

func TestKeysAndRoles(t *testing.T) {
	f := start(t)
	read := func(key string, r resource.Resource) codes.Code {
		_, err := f.connect(key).Get(f.ctx, r.Metadata())
		return status.Code(err)
	}
	prod := omni.NewCluster("prod")
	assert.Equal(t, codes.OK, read(f.Key(omnisim.Reader), prod))
	assert.Equal(t, codes.PermissionDenied, read(f.Key(omnisim.None), prod))
	assert.Equal(t, codes.Unauthenticated, read(start(t).Key(omnisim.Admin), prod))
	assert.Equal(t, codes.PermissionDenied, read(f.Key(omnisim.Admin), omni.NewMachineRequestSetStatus("a")))

	assert.True(t, state.IsOwnerConflictError(f.connect(f.Key(omnisim.Reader)).Create(f.ctx, newSet(workers, "small"))))
	assert.True(t, state.IsOwnerConflictError(f.operator.Create(f.ctx, omni.NewClusterMachine("a"))))
	assert.True(t, state.IsOwnerConflictError(f.operator.Create(f.ctx, siderolink.NewLink("a", &specs.SiderolinkSpec{}))))
	require.NoError(t, f.operator.Create(f.ctx, newSet(workers, "small")))
	duplicate := f.operator.Create(f.ctx, newSet(workers, "small"))
	assert.True(t, state.IsConflictError(duplicate) && !state.IsOwnerConflictError(duplicate))

	var landed []bool
	for _, write := range f.Writes() {
		landed = append(landed, write.Err == nil)
	}
	assert.Equal(t, []bool{false, false, false, true, false}, landed)
}

func TestInvalidResourcesAreRefused(t *testing.T) {
	f := start(t)
	require.NoError(t, f.operator.Create(f.ctx, newSet(workers, "small")))
	strict := infra.NewProviderStatus("strict")
	strict.TypedSpec().Value.Schema = `{"required": ["cpus"], "properties": {"cpus": {"type": "integer", "minimum": 1}}}`
	require.NoError(t, f.State().Create(f.ctx, strict))

	set := func(change func(*omni.MachineSet)) resource.Resource {
		r := newSet("prod-a", "small")
		change(r)
		return r
	}
	class := func(provider, data string, match ...string) resource.Resource {
		r := omni.NewMachineClass("a")
		r.TypedSpec().Value.MatchLabels = match
		if provider != "" {
			r.TypedSpec().Value.AutoProvision = &specs.MachineClassSpec_Provision{ProviderId: provider, ProviderData: data}
		}
		return r
	}
	patch := func(data string) resource.Resource {
		r := omni.NewConfigPatch("a")
		require.NoError(t, r.TypedSpec().Value.SetUncompressedData([]byte(data)))
		return r
	}
	for message, r := range map[string]resource.Resource{
		"lacks the prefix":         newSet("other", "small"),
		"and no other":             newSet("prod-control-planes", "small"),
		`"absent" doesn't exist`:   newSet("prod-a", "absent"),
		"must have 1 to 1024":      newSet("prod-"+strings.Repeat("a", 1024), "small"),
		`"nowhere" does not exist`: set(func(s *omni.MachineSet) { s.Metadata().Labels().Set(omni.LabelCluster, "nowhere") }),
		"no role label":            set(func(s *omni.MachineSet) { s.Metadata().Labels().Delete(omni.LabelWorkerRole) }),
		"control characters":       set(func(s *omni.MachineSet) { s.Metadata().Annotations().Set("note", "a\nb") }),
		"cannot be unlimited": set(func(s *omni.MachineSet) {
			s.TypedSpec().Value.MachineAllocation = &specs.MachineSetSpec_MachineAllocation{
				Name: "small", AllocationType: specs.MachineSetSpec_MachineAllocation_Unlimited,
			}
		}),
		"automated machine allocation": omni.NewMachineSetNode("a", newSet(workers, "small")),
		"failed to get provider":       class("absent", ""),
		"missing property":             class("strict", "memory: 1"),
		"minimum":                      class("strict", "cpus: 0"),
		"either auto provision":        class("strict", "cpus: 1", "metal"),
		"cannot name":                  class("", "", omni.LabelNoManualAllocation),
		`"machine.token"`:              patch("machine: {token: a}"),
		"unknown keys":                 patch("machine: {nonsense: a}"),
	} {
		err := f.operator.Create(f.ctx, r)
		assert.Equal(t, codes.InvalidArgument, status.Code(err), message)
		assert.True(t, strings.HasPrefix(status.Convert(err).Message(), "failed to validate: "), message)
		assert.ErrorContains(t, err, message)
	}
	assert.NoError(t, f.operator.Create(f.ctx, class("strict", "cpus: 2")))
	assert.ErrorContains(t, f.operator.Destroy(f.ctx, omni.NewMachineClass("small").Metadata()), "still in use")

	request := infra.NewMachineRequest("a")
	require.NoError(t, f.operator.Create(f.ctx, request))
	request.TypedSpec().Value.ProviderData = "cpus: 1"
	err := f.operator.Update(f.ctx, request)
	assert.ErrorContains(t, err, "immutable")
	assert.True(t, state.IsPhaseConflictError(err))
}

func TestALockedClusterRefusesSetsAndAdoptsNothing(t *testing.T) {
	f := start(t)
	set := newSet(workers, "metal")
	require.NoError(t, f.operator.Create(f.ctx, set))
	require.NoError(t, f.LockCluster("prod", true))
	assert.ErrorContains(t, f.operator.Create(f.ctx, newSet("prod-a", "metal")), "is locked")
	_, err := f.operator.Teardown(f.ctx, set.Metadata())
	assert.ErrorContains(t, err, "is locked")
	f.addMetal()
	assert.Never(t, func() bool { return len(f.Nodes()) > 0 }, glance, tick)

	require.NoError(t, f.LockCluster("prod", false))
	f.await(workers, 1)
	require.NoError(t, f.operator.TeardownAndDestroy(f.ctx, set.Metadata()))
	assert.False(t, f.exists(set)())
}

func watchClusters(f fixture) <-chan state.Event {
	f.t.Helper()
	events := make(chan state.Event, 16)
	require.NoError(f.t, f.operator.WatchKind(f.ctx, omni.NewCluster("").Metadata(), events, state.WithBootstrapContents(true)))
	require.Equal(f.t, state.Created, receive(f, events).Type)
	require.Equal(f.t, state.Bootstrapped, receive(f, events).Type)
	return events
}

func awaitCreated(f fixture, events <-chan state.Event, id string) {
	f.t.Helper()
	for {
		event := receive(f, events)
		require.NoError(f.t, event.Error)
		if event.Type == state.Created && event.Resource.Metadata().ID() == id {
			return
		}
	}
}

func TestGetAndListLagWhileWatchesDoNot(t *testing.T) {
	f := start(t)
	events := watchClusters(f)
	f.SetDelays(omnisim.Delays{Cache: time.Hour})
	require.NoError(t, f.AddCluster("new"))
	awaitCreated(f, events, "new")
	_, err := safe.StateGetByID[*omni.Cluster](f.ctx, f.operator, "new")
	assert.True(t, state.IsNotFoundError(err))

	f.SetDelays(omnisim.Delays{})
	clusters, err := safe.StateListAll[*omni.Cluster](f.ctx, f.operator)
	require.NoError(t, err)
	assert.Equal(t, 2, clusters.Len())
}

func TestWatchFaults(t *testing.T) {
	f := start(t)
	require.Eventually(t, func() bool {
		cluster, err := f.State().Get(f.ctx, omni.NewCluster("prod").Metadata())
		return err == nil && !cluster.Metadata().Finalizers().Empty()
	}, patience, tick)
	events := watchClusters(f)

	f.SetWatchDelay(omni.ClusterType, time.Hour)
	require.NoError(t, f.AddCluster("delayed"))
	assert.Never(t, func() bool { return len(events) > 0 }, glance, tick)
	f.SetWatchDelay(omni.ClusterType, 0)
	awaitCreated(f, events, "delayed")

	f.BreakWatches()
	require.NoError(t, f.AddCluster("after-a-break"))
	awaitCreated(f, events, "after-a-break")

	f.Down()
	_, err := f.operator.Get(f.ctx, omni.NewCluster("prod").Metadata())
	assert.Equal(t, codes.Unavailable, status.Code(err))
	require.NoError(t, f.AddCluster("while-down"))
	require.NoError(t, f.Up())
	awaitCreated(f, events, "while-down")

	f.FailWatches()
	event := receive(f, events)
	for event.Type == state.Updated {
		event = receive(f, events)
	}
	assert.Equal(t, state.Errored, event.Type)
}

func TestWriteFaults(t *testing.T) {
	f := start(t)
	arrived := make(chan struct{})
	f.SetWriteHook(func(ctx context.Context, write omnisim.Write) error {
		switch write.ID {
		case "prod-refused":
			return status.Error(codes.Internal, "etcd is away")
		case "prod-unanswered":
			return omnisim.ErrLoseReply
		default:
			close(arrived)
			<-ctx.Done()
			return nil
		}
	})
	refused, unanswered, abandoned := newSet("prod-refused", "metal"), newSet("prod-unanswered", "metal"), newSet("prod-abandoned", "metal")
	assert.Equal(t, codes.Internal, status.Code(f.operator.Create(f.ctx, refused)))
	assert.False(t, f.exists(refused)())
	assert.Equal(t, codes.Unavailable, status.Code(f.operator.Create(f.ctx, unanswered)))
	assert.True(t, f.exists(unanswered)())

	ctx, giveUp := context.WithCancel(f.ctx)
	go func() {
		<-arrived
		giveUp()
	}()
	require.Error(t, f.operator.Create(ctx, abandoned))
	assert.Eventually(t, f.exists(abandoned), patience, tick)
}

func TestADelayedWriteLandsAfterItsDeadline(t *testing.T) {
	f := start(t)
	set := newSet(workers, "metal")
	f.SetDelays(omnisim.Delays{Write: time.Hour})
	ctx, cancel := context.WithTimeout(f.ctx, 3*time.Second)
	defer cancel()
	assert.Equal(t, codes.DeadlineExceeded, status.Code(f.operator.Create(ctx, set)))
	assert.False(t, f.exists(set)())
	f.SetDelays(omnisim.Delays{})
	assert.Eventually(t, f.exists(set), patience, tick)
}
