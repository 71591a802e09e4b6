package fleettest

import (
	"context"

	"github.com/stretchr/testify/assert"
	"google.golang.org/grpc"

	"github.com/headroom-oracle/headroom/api/headroomv1"
)

// Amount is vCPUs and GiB of memory.
type Amount struct{ CPUs, GiB int64 }

// host is what the oracle says of shapes. Its name is empty until a test has set it.
type host struct {
	name        string
	whole, free Amount
	// asked counts the questions about shapes.
	asked int
}

func (h host) listed() []*headroomv1.Host {
	if h.name == "" {
		return nil
	}
	return []*headroomv1.Host{{Name: h.name, Cpu: &headroomv1.CPUBudget{Cores: h.whole.CPUs}, Memory: &headroomv1.MemoryBudget{Total: h.whole.GiB << 30}}}
}

// SetHost gives the host a size, of which a tenth of the memory is never for VMs, and says what is free.
// It waits until the fleet has heard. Reservations change nothing.
func (s *Site) SetHost(whole, free Amount) {
	s.t.Helper()
	s.Oracle.mu.Lock()
	s.Oracle.host = host{name: s.Name, whole: whole, free: free}
	sentBefore := s.Oracle.sent
	s.Oracle.mu.Unlock()
	s.Await(func(c *assert.CollectT) {
		_, sent := s.Oracle.Traffic()
		assert.GreaterOrEqual(c, sent, sentBefore+2)
	})
}

// Traffic counts the questions about shapes since SetHost, and the messages of all watches.
func (o *Oracle) Traffic() (asked, sent int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.host.asked, o.sent
}

// GetFit has room for one machine of every shape, until SetHost is called.
func (o *Oracle) GetFit(_ context.Context, request *headroomv1.GetFitRequest, _ ...grpc.CallOption) (*headroomv1.GetFitResponse, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.host.asked++
	shape := request.GetShape()
	fit := &headroomv1.Fit{Fits: 1, Host: request.GetHost(), Shape: shape}
	if h := o.host; h.name != "" {
		fit.TooLarge = shape.GetCpus() > h.whole.CPUs || shape.GetMemory() > h.whole.GiB<<30/10*9
		fit.Fits = int32(min(h.free.CPUs/shape.GetCpus(), h.free.GiB<<30/shape.GetMemory()))
		if fit.GetTooLarge() || fit.GetFits() == 0 {
			fit.Fits, fit.Reason = 0, "the host is full"
		}
	}
	return &headroomv1.GetFitResponse{Fit: fit}, nil
}
