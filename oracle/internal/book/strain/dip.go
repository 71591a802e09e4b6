package strain

import (
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// dipTime is for how long after a guest has gone the system's measured use may be too low by that guest's size.
const dipTime = time.Minute

// dip makes up for the fall in measured use that a leaving VM causes.
// Without it, the first machine to go would seem to end the shortage, and the other drains would be called off.
type dip struct {
	// most is how much of a fall may be due to the VMs that were last seen to leave. It counts until ends.
	most model.Bytes
	ends time.Time
	// depth is how much was made up for in the last reading.
	depth model.Bytes
	// gone is when those VMs were seen to be gone.
	gone time.Time
}

// observe returns the dip after one more reading, and that reading's measured use without it.
func (d dip) observe(last, r Reading) (_ dip, measured model.Bytes) {
	if r.At.After(d.ends) {
		d.most = 0
	}
	if r.Leaving > 0 {
		d.most, d.ends = max(d.most, r.Leaving), r.At.Add(dipTime)
	}
	if r.Leaving > 0 || last.Leaving > 0 {
		d.gone = r.At
	}
	// A sample from after they had gone cannot deepen the dip. If it is lower, an app has really shrunk.
	if r.Sampled.After(d.gone) {
		d.most = min(d.most, d.depth)
	}
	d.depth = min(max(0, last.Measured-r.Measured), d.most)
	return d, r.Measured + d.depth
}
