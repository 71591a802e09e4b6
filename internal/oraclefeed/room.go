package oraclefeed

import (
	"slices"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

// Room is the oracle's answer for one class or shape.
type Room struct {
	// Fits is 0 while the oracle is away.
	Fits   int
	Reason string
	// TooLarge says that none would fit even on an empty host.
	TooLarge  bool
	ReadyMade bool
	// Unusable says that none could be made even if there were room.
	Unusable bool

	// Host, Size and Disks are the last known. They are zero if the oracle never gave them.
	Host string
	Size talosnode.Size
	// Disks holds the size of each disk, the system disk first.
	Disks []int64
}

func roomOf(fit *headroomv1.Fit) Room {
	shape := fit.GetShape()
	room := Room{
		Fits:      int(fit.GetFits()),
		Reason:    fit.GetReason(),
		TooLarge:  fit.GetTooLarge(),
		ReadyMade: fit.GetReadyMade(),
		Unusable:  slices.Contains([]string{"class", "provider", "frozen"}, fit.GetLimitedBy()),
		Host:      fit.GetHost(),
		Size:      talosnode.Size{CPUs: shape.GetCpus(), Memory: shape.GetMemory()},
	}
	for _, disk := range shape.GetDisks() {
		room.Disks = append(room.Disks, disk.GetSize())
	}
	if len(room.Disks) > 0 {
		room.Size.Disk = room.Disks[0]
	}
	return room
}

// LacksOnlyRoom says whether a machine could be made once there is room for it.
func (r Room) LacksOnlyRoom() bool {
	isKnown := r.Host != "" || r.ReadyMade
	return isKnown && !r.TooLarge && !r.Unusable
}

// BlockedBy returns a room in which nothing fits, for the given reason. A nil reason changes nothing.
func (r Room) BlockedBy(reason error) Room {
	if reason != nil {
		r.Fits, r.Reason, r.Unusable = 0, reason.Error(), true
	}
	return r
}
