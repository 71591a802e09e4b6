package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/headroom-oracle/headroom/api/client"
	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/test/harness"
)

// room is how many of the class small fit on the default host.
const room = 12

type call struct {
	verb, key string
	count     int
}

type outcome struct {
	// code is empty for a call that succeeded.
	code client.Code
	// retried says that an attempt got no answer. While such a call is open, its room may be charged twice.
	retried, disturbed bool
}

// holds maps each live hold's key to its count.
type holds map[string]int

var model = porcupine.Model{
	Init:  func() any { return holds{} },
	Equal: func(a, b any) bool { return maps.Equal(a.(holds), b.(holds)) },
	Step: func(state, input, output any) (bool, any) {
		held, in, out, used := state.(holds), input.(call), output.(outcome), 0
		for _, count := range held {
			used += count
		}
		next := maps.Clone(held)
		switch {
		case in.verb == "reserve" && out.code == "":
			next[in.key] = in.count
			return used+in.count <= room, next
		case in.verb == "reserve":
			return out.code == client.CodeNoRoom && (used+in.count > room || out.disturbed), held
		case in.verb == "release":
			delete(next, in.key)
			return out.code == "", next
		case held[in.key] > 0:
			return out.code == "", held
		default:
			return out.code == client.CodeGone, held
		}
	},
}

// traffic is clients that reserve, renew and release, each other's holds too, and repeat a call until it is answered.
type traffic struct {
	t       *testing.T
	oracle  *client.Client
	began   time.Time
	stop    context.CancelFunc
	clients sync.WaitGroup

	mu      sync.Mutex
	history []porcupine.Operation
	// granted lists keys, ids their reservations, and released those that were given back.
	granted  []string
	ids      map[string]string
	released map[string]bool
}

func startTraffic(t *testing.T, address string) *traffic {
	oracle, err := client.New(client.Config{Address: address})
	require.NoError(t, err)
	tr := &traffic{t: t, oracle: oracle, began: time.Now(), ids: map[string]string{}, released: map[string]bool{}}
	var ctx context.Context
	ctx, tr.stop = context.WithCancel(t.Context())
	t.Cleanup(func() {
		tr.clients.Wait()
		assert.NoError(t, oracle.Close())
	})
	for id := range 5 {
		tr.clients.Go(func() {
			random := rand.New(rand.NewPCG(uint64(id), 0))
			for n := 0; ctx.Err() == nil; n++ {
				tr.perform(id, tr.choose(random, fmt.Sprint(id, "-", n)))
				time.Sleep(time.Duration(random.IntN(2000)) * time.Microsecond)
			}
		})
	}
	return tr
}

func (tr *traffic) choose(random *rand.Rand, fresh string) call {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	switch roll := random.IntN(10); {
	case roll < 4 || len(tr.granted) == 0:
		return call{"reserve", fresh, 1 + random.IntN(3)}
	case roll < 7:
		for _, key := range tr.granted[max(len(tr.granted)-50, 0):] {
			if !tr.released[key] {
				return call{"release", key, 0}
			}
		}
	}
	return call{"renew", tr.granted[max(len(tr.granted)-1-random.IntN(10), 0)], 0}
}

func (tr *traffic) attempt(in call) (id string, err error) {
	ctx, cancel := context.WithTimeout(tr.t.Context(), 2*time.Second)
	defer cancel()
	tr.mu.Lock()
	id = tr.ids[in.key]
	tr.mu.Unlock()
	ttl := durationpb.New(time.Hour)
	switch in.verb {
	case "release":
		_, err = tr.oracle.Release(ctx, &headroomv1.ReleaseRequest{Id: id})
	case "renew":
		_, err = tr.oracle.Renew(ctx, &headroomv1.RenewRequest{Id: id, Ttl: ttl})
	default:
		var reply *headroomv1.ReserveResponse
		reply, err = tr.oracle.Reserve(ctx, &headroomv1.ReserveRequest{Class: "small", Count: int32(in.count), Ttl: ttl, IdempotencyKey: in.key})
		id = reply.GetReservation().GetId()
	}
	return id, err
}

func (tr *traffic) perform(caller int, in call) {
	var out outcome
	for called := time.Since(tr.began); tr.t.Context().Err() == nil; time.Sleep(2 * time.Millisecond) {
		id, err := tr.attempt(in)
		refusal, refused := errors.AsType[*client.Refusal](err)
		if refused && !slices.Contains([]client.Code{client.CodeStale, client.CodeStore, client.CodeStandby}, refusal.Code) {
			out.code = refusal.Code
		} else if err != nil {
			out.retried = true
			continue
		}
		tr.mu.Lock()
		defer tr.mu.Unlock()
		tr.history = append(tr.history, porcupine.Operation{ClientId: caller, Input: in, Output: out, Call: int64(called), Return: int64(time.Since(tr.began))})
		if in.verb == "reserve" && err == nil {
			tr.granted, tr.ids[in.key] = append(tr.granted, in.key), id
		}
		tr.released[in.key] = tr.released[in.key] || in.verb == "release"
		return
	}
}

// awaitGrants returns once the clients have been granted so many more times.
func (tr *traffic) awaitGrants(more int) {
	count := func() int {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		return len(tr.granted)
	}
	wanted := count() + more
	require.Eventually(tr.t, func() bool { return count() >= wanted }, harness.Patience, time.Millisecond)
}

// judge ends the traffic, and checks its history and what the oracle holds at the end.
func (tr *traffic) judge() {
	tr.stop()
	tr.clients.Wait()
	retried := slices.DeleteFunc(slices.Clone(tr.history), func(op porcupine.Operation) bool { return !op.Output.(outcome).retried })
	for i, op := range tr.history {
		out := op.Output.(outcome)
		out.disturbed = slices.ContainsFunc(retried, func(other porcupine.Operation) bool { return other.Call <= op.Return && op.Call <= other.Return })
		tr.history[i].Output = out
	}
	tr.t.Logf("%d calls, of which %d were grants and %d had to be repeated", len(tr.history), len(tr.granted), len(retried))
	require.NotEmpty(tr.t, retried)
	require.Equal(tr.t, porcupine.Ok, porcupine.CheckOperationsTimeout(model, tr.history, harness.Patience))

	var expected, actual []string
	for _, key := range tr.granted {
		if !tr.released[key] {
			expected = append(expected, tr.ids[key])
		}
	}
	reply, err := tr.oracle.ListReservations(tr.t.Context(), &headroomv1.ListReservationsRequest{State: headroomv1.ReservationState_RESERVATION_STATE_HELD})
	require.NoError(tr.t, err)
	for _, r := range reply.GetReservations() {
		actual = append(actual, r.GetId())
	}
	assert.ElementsMatch(tr.t, expected, actual, "no grant is lost or doubled")
}

func TestTheModelCatchesALostGrantAndADoubledOne(t *testing.T) {
	grant := porcupine.Operation{Input: call{"reserve", "a", room}, Output: outcome{}, Call: 1, Return: 2}
	for _, wrong := range []porcupine.Operation{
		{Input: call{"reserve", "b", 1}, Output: outcome{disturbed: true}, Call: 3, Return: 4},
		{Input: call{"renew", "a", 0}, Output: outcome{code: client.CodeNotFound}, Call: 3, Return: 4},
	} {
		assert.False(t, porcupine.CheckOperations(model, []porcupine.Operation{grant, wrong}))
	}
}
