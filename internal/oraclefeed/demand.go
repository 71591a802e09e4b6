package oraclefeed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/bytesize"
)

const demandTimeout = 5 * time.Second

// ErrTakesNoDemand is the answer of an oracle that is older than demand.
var ErrTakesNoDemand = errors.New("the oracle takes no demand")

// Demand is what a cluster tells the oracle of its pods.
type Demand struct {
	// Classes and Shapes count the machines that its waiting pods need.
	Classes map[string]int
	Shapes  map[Resized]int
	// Pods counts, by set, the pods that a drain would evict.
	Pods        map[string]int
	Replacement Replacement
}

// IsWaiting says that some machine is needed.
func (d Demand) IsWaiting() bool { return len(d.Classes) > 0 || len(d.Shapes) > 0 }

// SetDemand replaces the cluster's demand. The verdict means something only if that has a replacement.
func (f *Feed) SetDemand(ctx context.Context, demand Demand) (Verdict, error) {
	ctx, cancel := context.WithTimeout(ctx, demandTimeout)
	defer cancel()
	reply, err := f.oracle.SetDemand(ctx, &headroomv1.SetDemandRequest{Cluster: f.cluster, Demand: demand.message(f.Latest())})
	switch {
	case status.Code(err) == codes.Unimplemented:
		return tooOld, ErrTakesNoDemand
	case err != nil:
		return Verdict{}, err
	}
	return verdictOf(reply), nil
}

// Returned yields each time that the oracle answers after an absence. It may then have forgotten the demand.
// It serves one reader.
func (f *Feed) Returned() <-chan struct{} { return f.returned }

// noteReturn never blocks, since one signal that is not yet read says enough.
func (f *Feed) noteReturn() {
	select {
	case f.returned <- struct{}{}:
	default:
	}
}

func (d Demand) message(latest Report) *headroomv1.Demand {
	message := &headroomv1.Demand{Machines: narrowed(d.Classes), Pods: narrowed(d.Pods), Replacement: d.Replacement.message(latest)}
	for resized, count := range d.Shapes {
		base := latest.classes[resized.Class]
		message.Shapes = withShape(message.Shapes, base.GetHost(), resized.shape(base), count)
	}
	return message
}

// withShape keeps each shape to one entry, although several classes may give it.
func withShape(list []*headroomv1.ShapeDemand, host string, shape *headroomv1.Shape, count int) []*headroomv1.ShapeDemand {
	for _, entry := range list {
		if entry.GetHost() == host && proto.Equal(entry.GetShape(), shape) {
			entry.Count += int32(count)
			return list
		}
	}
	return append(list, &headroomv1.ShapeDemand{Host: host, Shape: shape, Count: int32(count)})
}

func narrowed(counts map[string]int) map[string]int32 {
	narrow := make(map[string]int32, len(counts))
	for name, count := range counts {
		narrow[name] = int32(count)
	}
	return narrow
}

// String lists the machines, such as "3 of etl".
func (d Demand) String() string {
	var parts []string
	for class, count := range d.Classes {
		parts = append(parts, fmt.Sprintf("%d of %s", count, class))
	}
	for shape, count := range d.Shapes {
		parts = append(parts, fmt.Sprintf("%d of %s with %d vCPUs and %s", count, shape.Class, shape.CPUs, bytesize.Format(shape.Memory)))
	}
	slices.Sort(parts)
	return cmp.Or(strings.Join(parts, ", "), "none")
}
