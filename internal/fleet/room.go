package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/sleep"
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

// silence is how long a watch may say nothing; the oracle promises a message every 10 seconds.
const silence = 25 * time.Second

// Room is the oracle's answer for one class or shape.
type Room struct {
	// Fits is 0 while the oracle is away or the cluster cannot be changed.
	Fits   int
	Reason string
	// Host and Size are the last known; Size is zero if there never was one.
	Host      string
	Size      talosnode.Size
	ReadyMade bool
	// TooLarge says that none would fit even on an empty host.
	TooLarge bool
}

// room follows what the oracle says for one cluster.
type room struct {
	cluster string
	oracle  headroomv1.OracleClient

	mu       sync.Mutex
	away     error
	capacity *headroomv1.Capacity
	classes  map[string]*headroomv1.Fit
	share    *headroomv1.Share
	heard    time.Time
	// resized caches answers for shapes until the oracle next reports a change.
	resized map[resizing]*headroomv1.Fit
}

type resizing struct {
	class        string
	cpus, memory int64
}

func newRoom(cluster string, oracle headroomv1.OracleClient) *room {
	return &room{cluster: cluster, oracle: oracle, away: errors.New("the oracle has not answered yet")}
}

func (r *room) follow(ctx context.Context, log *slog.Logger) {
	for logged := ""; ; {
		err := r.watch(ctx)
		r.mu.Lock()
		wasThere := r.away == nil
		r.away = fmt.Errorf("the oracle is away: %w", err)
		r.mu.Unlock()
		if ctx.Err() == nil && (wasThere || err.Error() != logged) {
			logged = err.Error()
			log.Warn("the oracle cannot be reached, so nothing grows; check oracle.address and the token", "error", err)
		}
		if !sleep.For(ctx, retryInterval) {
			return
		}
	}
}

func (r *room) watch(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silent := time.AfterFunc(silence, cancel)
	defer silent.Stop()
	stream, err := r.oracle.Watch(ctx, &headroomv1.WatchRequest{Cluster: r.cluster})
	if err != nil {
		return err
	}
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		silent.Reset(silence)
		r.take(message)
	}
}

func (r *room) take(message *headroomv1.WatchResponse) {
	r.mu.Lock()
	defer r.mu.Unlock()
	classes := map[string]*headroomv1.Fit{}
	for _, fit := range message.GetCapacity().GetClasses() {
		classes[fit.GetClass()] = fit
	}
	r.away, r.resized = nil, map[resizing]*headroomv1.Fit{}
	// An oracle that has just started knows no classes yet.
	if omni := message.GetCapacity().GetOmni(); omni.GetStale() && omni.GetAsOf() == nil {
		r.away = fmt.Errorf("the oracle is not ready: %s", omni.GetReason())
		return
	}
	r.capacity, r.classes, r.share, r.heard = message.GetCapacity(), classes, message.GetShare(), time.Now()
}

// lastFit is the oracle's last answer for a class, or nil.
func (r *room) lastFit(class string) *headroomv1.Fit {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.classes[class]
}

// Room answers from memory.
func (c *Cluster) Room(class string) Room {
	c.room.mu.Lock()
	fit, away := c.room.classes[class], c.room.away
	c.room.mu.Unlock()
	if fit == nil && away == nil {
		away = fmt.Errorf("the oracle knows no class %q: create that MachineClass in Omni, and check that the oracle watches Omni", class)
	}
	return c.roomOf(fit, away)
}

// RoomResized answers for a class with other vCPUs and memory. It asks the oracle once after each change.
func (c *Cluster) RoomResized(ctx context.Context, class string, cpus, memory int64) Room {
	key := resizing{class, cpus, memory}
	c.room.mu.Lock()
	base, cache, away := c.room.classes[class], c.room.resized, c.room.away
	fit := cache[key]
	c.room.mu.Unlock()
	if away != nil || base == nil {
		return Room{Reason: c.Room(class).Reason}
	}
	if fit == nil {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		reply, err := c.oracle.GetFit(ctx, &headroomv1.GetFitRequest{Shape: resizedShape(base, cpus, memory), Host: base.GetHost(), Cluster: c.name})
		if err != nil {
			// Otherwise a hung oracle would cost a second for every shape.
			reply = &headroomv1.GetFitResponse{Fit: &headroomv1.Fit{Reason: err.Error()}}
			c.room.suspect(ctx, err)
		}
		fit = reply.GetFit()
		c.room.mu.Lock()
		cache[key] = fit
		c.room.mu.Unlock()
	}
	return c.roomOf(fit, nil)
}

// suspect counts the oracle as away until its next message, if a call timed out.
func (r *room) suspect(ctx context.Context, err error) {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.away = fmt.Errorf("the oracle is away: %w", err)
	}
}

func (c *Cluster) roomOf(fit *headroomv1.Fit, away error) Room {
	shape := fit.GetShape()
	room := Room{
		Fits: int(fit.GetFits()), Reason: fit.GetReason(), Host: fit.GetHost(), ReadyMade: fit.GetReadyMade(), TooLarge: fit.GetTooLarge(),
		Size: talosnode.Size{CPUs: shape.GetCpus(), Memory: shape.GetMemory()},
	}
	if disks := shape.GetDisks(); len(disks) > 0 {
		room.Size.Disk = disks[0].GetSize()
	}
	for _, err := range []error{away, c.Blocked()} {
		if err != nil {
			room.Fits, room.Reason = 0, err.Error()
		}
	}
	return room
}

func resizedShape(base *headroomv1.Fit, cpus, memory int64) *headroomv1.Shape {
	return &headroomv1.Shape{Cpus: cpus, Memory: memory, Disks: base.GetShape().GetDisks()}
}

// share is nil while the oracle is away.
func (c *Cluster) share() *headroomv1.Share {
	c.room.mu.Lock()
	defer c.room.mu.Unlock()
	if c.room.away != nil {
		return nil
	}
	return c.room.share
}

// Warm is how many machines of each class the cluster is to keep. It outlasts a restart of the
// oracle, but not a long absence. The caller may change the map.
func (c *Cluster) Warm() map[string]int {
	c.room.mu.Lock()
	defer c.room.mu.Unlock()
	warm := map[string]int{}
	if c.room.away != nil && time.Since(c.room.heard) > c.fleet.waits.WarmGrace {
		return warm
	}
	for class, count := range c.room.share.GetWarm() {
		warm[class] = int(count)
	}
	return warm
}
