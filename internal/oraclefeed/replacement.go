package oraclefeed

import (
	"cmp"

	"github.com/headroom-oracle/headroom/api/headroomv1"
)

// Replacement asks the oracle to keep the room of a machine for the one that takes its place. The zero value asks nothing.
type Replacement struct {
	// Set is the machine that goes.
	Set   string
	Class string
	// Resized, if set, is the shape that is made from the class.
	Resized Resized
}

// Verdict is the oracle's answer to a Replacement. The zero value is no answer.
type Verdict struct {
	// Kept says that the new machine will be granted once the old one has gone.
	Kept bool
	// Obstacle says why not.
	Obstacle string
}

// tooOld is the verdict of an oracle that knows no replacements.
var tooOld = Verdict{Obstacle: "the oracle cannot keep its room: upgrade the oracle"}

func (r Replacement) message(latest Report) *headroomv1.Replacement {
	switch {
	case r.Set == "":
		return nil
	case r.Resized == (Resized{}):
		return &headroomv1.Replacement{Set: r.Set, Class: r.Class}
	}
	base := latest.classes[r.Resized.Class]
	return &headroomv1.Replacement{Set: r.Set, Host: base.GetHost(), Shape: r.Resized.shape(base)}
}

func verdictOf(reply *headroomv1.SetDemandResponse) Verdict {
	return cmp.Or(Verdict{Kept: reply.GetReplacementKept(), Obstacle: reply.GetReplacementObstacle()}, tooOld)
}
