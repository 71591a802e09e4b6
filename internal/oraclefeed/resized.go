package oraclefeed

import (
	"slices"

	"github.com/headroom-oracle/headroom/api/headroomv1"
)

// Resized is a shape that an adapter derives from a class.
type Resized struct {
	Class        string
	CPUs, Memory int64
	// DroppedDisk is the index of a disk of the class that the shape lacks. The system disk always stays, so 0 means none.
	DroppedDisk int
}

// shape needs the oracle's answer for the class, which has the disks.
func (r Resized) shape(base *headroomv1.Fit) *headroomv1.Shape {
	disks := base.GetShape().GetDisks()
	if r.DroppedDisk > 0 && r.DroppedDisk < len(disks) {
		disks = slices.Concat(disks[:r.DroppedDisk], disks[r.DroppedDisk+1:])
	}
	like := base.GetShape()
	return &headroomv1.Shape{
		Cpus: r.CPUs, Memory: r.Memory, Disks: disks,
		Node: like.GetNode(), Group: like.GetGroup(), Template: like.GetTemplate(), Devices: like.GetDevices(), HugePages: like.GetHugePages(),
	}
}
