package demo

import (
	"context"
	"fmt"
	"maps"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
)

// needs are how many machines of each class a cluster's pods would fill.
type needs map[string]int

// scene changes what the clusters or the host's owner want. What comes of that is up to the oracle.
type scene struct {
	// at is its time of day.
	at string
	// says tells the user what is happening, and what to look at.
	says string
	// batch and dev list the needs that change.
	batch, dev needs
	// also does whatever else happens. It may be nil.
	also func(context.Context, *Demo, Stage) error
}

func (s scene) begin(ctx context.Context, d *Demo, stage Stage) error {
	maps.Copy(d.batch.needs, s.batch)
	maps.Copy(d.dev.needs, s.dev)
	if s.also == nil {
		return nil
	}
	return s.also(ctx, d, stage)
}

// script is one day, from StartsAt. It ends as it begins, so that it can repeat.
var script = []scene{{
	at:   "13:00",
	says: "Both clusters are at work, and nothing changes until 18:00. Look at what fits.",
}, {
	at:    "18:00",
	says:  "At night dev is limited to 2 machines, but its pods never finish. Watch it owe the other 3, and shrink.",
	batch: needs{"etl": 1},
}, {
	at:    "20:00",
	says:  "Batch's shift nears, so dev owes a machine, but Longhorn needs it. Watch that one stay, and the next go.",
	batch: needs{"etl": 8},
	also: func(_ context.Context, d *Demo, _ Stage) error {
		d.dev.nextOwedHasLastReplica = true
		return nil
	},
}, {
	at:    "23:00",
	says:  "A job of batch needs the GPU server, which dev still has. Watch it change hands.",
	batch: needs{"gpu": 1},
	dev:   needs{"medium": 1},
	also:  func(ctx context.Context, d *Demo, _ Stage) error { return d.dev.copyReplicas(ctx) },
}, {
	at:   "01:00",
	says: fmt.Sprintf("Batch runs on past its shift, and a %d GiB VM is started by hand. Watch the ARC fall under its floor, and recover.", ownerVMGiB),
	dev:  needs{"gpu": 0},
	also: func(_ context.Context, d *Demo, _ Stage) error { return d.owner.startVM("started_by_hand") },
}, {
	at:   "02:30",
	says: "For a second VM, the owner claims the room first. Watch a machine go before the VM starts.",
	also: func(ctx context.Context, d *Demo, stage Stage) error { return d.owner.claimRoom(ctx, stage) },
}, {
	at:   "04:30",
	says: fmt.Sprintf("The host's apps grow by %d GiB. Watch another borrowed machine go, once the oracle has measured that.", appGrowthGiB),
	also: appsTake(appGrowthGiB),
}, {
	at:   "06:30",
	says: "The owner's VMs stop. Dev's shift nears, but no pod of it waits. See that nobody owes, and batch grows into dev's room.",
	also: func(ctx context.Context, d *Demo, stage Stage) error { return d.owner.removeVMs(ctx, stage) },
}, {
	at:   "08:30",
	says: "Now dev's pods wait. Watch batch give back the room that dev had lent.",
	dev:  needs{"medium": 5},
}, {
	at:   "10:30",
	says: "It is dev's turn on the GPU server, and a pod needs it. Watch it come back.",
	dev:  needs{"gpu": 1},
}, {
	at:    "12:00",
	says:  "Batch has caught up with its work, and the apps shrink. The day starts over.",
	batch: needs{"etl": 4, "gpu": 0},
	also:  appsTake(0),
}}

func appsTake(gib int64) func(context.Context, *Demo, Stage) error {
	return func(_ context.Context, d *Demo, _ Stage) error {
		d.owner.nas.SetAppMemory(gib * nassim.GiB)
		return nil
	}
}
