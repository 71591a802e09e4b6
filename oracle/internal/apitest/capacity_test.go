package apitest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/headroom-oracle/headroom/api/client"
	pb "github.com/headroom-oracle/headroom/api/headroomv1"
)

func TestCapacityAddsUp(t *testing.T) {
	overBoth(t, setup{omni: true}, func(t *testing.T, o *oracle, as connect) {
		c := as("")
		reserve(t, c, hold(2))
		reserve(t, c, &pb.ReserveRequest{Class: "small", Cluster: "batch", Names: []string{"a"}})
		o.ShowSets("a")

		fit := small(t, c)
		assert.EqualValues(t, room-3, fit.Fits)
		assert.Equal(t, fit.Fits, fit.FitsBy[fit.LimitedBy])
		assert.Equal(t, "nas", fit.Host)
		assert.NotEmpty(t, fit.Reason)
		assert.NotNil(t, fit.AsOf)

		reply, err := c.GetCapacity(t.Context(), &pb.GetCapacityRequest{})
		require.NoError(t, err)
		assert.NotNil(t, reply.Capacity.Omni.GetAsOf())
		require.Len(t, reply.Capacity.Hosts, 1)
		memory, cpu, pool := reply.Capacity.Hosts[0].Memory, reply.Capacity.Hosts[0].Cpu, reply.Capacity.Hosts[0].Pools[0]
		assert.Equal(t, memory.Total,
			memory.ArcFloor+memory.SystemReserve+memory.SystemExcess+memory.Vms+memory.Pending+memory.Held+memory.Free)
		assert.Equal(t, cpu.Total, cpu.Vms+cpu.Pending+cpu.Held+cpu.Free)
		assert.Equal(t, pool.Total, pool.Used+pool.KeepFree+pool.Vms+pool.Pending+pool.Held+pool.Free)
		assert.Equal(t, []int64{fit.Shape.Cpus, 2 * fit.Shape.Cpus}, []int64{cpu.Pending, cpu.Held})
		assert.Greater(t, memory.Pending, fit.Shape.Memory)
		assert.Equal(t, 2*memory.Pending, memory.Held)
	})
}

func TestBothFacesSayTheSame(t *testing.T) {
	o := start(t, setup{omni: true, tokens: true})
	rest, grpc := o.overREST(adminToken), o.overGRPC(adminToken)
	reserve(t, rest, &pb.ReserveRequest{Class: "small", Count: 2, Note: "<b>'x'</b>\n\x1b[0m é"})
	reserve(t, grpc, &pb.ReserveRequest{Class: "small", Cluster: "batch", Names: []string{"a", "b"}})
	o.ShowSets("a")

	ask := func(c pb.OracleClient) []proto.Message {
		capacity, err := c.GetCapacity(t.Context(), &pb.GetCapacityRequest{Cluster: "batch"})
		require.NoError(t, err)
		machines, err := c.ListMachines(t.Context(), &pb.ListMachinesRequest{})
		require.NoError(t, err)
		require.NotEmpty(t, machines.Machines)
		reservations, err := c.ListReservations(t.Context(), &pb.ListReservationsRequest{})
		require.NoError(t, err)
		require.Len(t, reservations.Reservations, 2)
		return []proto.Message{capacity, machines, reservations}
	}
	for _, age := range []time.Duration{0, time.Hour} {
		o.Advance(age)
		overGRPC := ask(grpc)
		for i, overREST := range ask(rest) {
			assert.True(t, proto.Equal(overREST, overGRPC[i]), "REST: %v\ngRPC: %v", overREST, overGRPC[i])
		}
	}
}

func TestUnknownClassNamesTheKnown(t *testing.T) {
	overBoth(t, setup{}, func(t *testing.T, _ *oracle, as connect) {
		_, err := as("").GetClass(t.Context(), &pb.GetClassRequest{Class: "a/b %41"})
		message := refused(t, client.CodeNotFound, err).Message
		assert.Contains(t, message, "a/b %41")
		assert.Contains(t, message, "small")
	})
}

func TestFit(t *testing.T) {
	overBoth(t, setup{}, func(t *testing.T, _ *oracle, as connect) {
		c := as("")
		class := small(t, c)
		same, err := c.GetFit(t.Context(), &pb.GetFitRequest{Shape: class.Shape})
		require.NoError(t, err)
		assert.Equal(t, class.FitsBy, same.Fit.FitsBy)
		assert.Empty(t, same.Fit.Class)

		huge, err := c.GetFit(t.Context(), &pb.GetFitRequest{Host: "nas", Shape: &pb.Shape{
			Cpus: 1, Memory: 1 << 30, Disks: []*pb.Disk{{Size: 40 << 30}, {Size: 1 << 46}},
		}})
		require.NoError(t, err)
		assert.Zero(t, huge.Fit.Fits)
		assert.Equal(t, "disk", huge.Fit.LimitedBy)

		_, err = c.GetFit(t.Context(), &pb.GetFitRequest{Host: "other", Shape: class.Shape})
		refused(t, client.CodeNotFound, err)
		_, err = c.GetFit(t.Context(), &pb.GetFitRequest{Shape: &pb.Shape{Memory: 1 << 30}})
		refused(t, client.CodeInvalid, err)
	})
}

func TestStaleViewGrantsNothingButReleases(t *testing.T) {
	overBoth(t, setup{}, func(t *testing.T, o *oracle, as connect) {
		c := as("")
		held := reserve(t, c, hold(1))
		o.Advance(2 * time.Minute)

		fit := small(t, c)
		assert.Zero(t, fit.Fits)
		assert.Equal(t, "stale", fit.LimitedBy)
		assert.EqualValues(t, room-1, fit.GetLastKnownFits())
		_, err := c.Reserve(t.Context(), hold(1))
		assert.Equal(t, "stale", refused(t, client.CodeStale, err).LimitedBy)
		_, err = c.Release(t.Context(), &pb.ReleaseRequest{Id: held.Id})
		require.NoError(t, err)

		o.Refresh()
		fit = small(t, c)
		assert.EqualValues(t, room, fit.Fits)
		assert.Nil(t, fit.LastKnownFits)
	})
}
