package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/cosi-project/runtime/pkg/state"
	"github.com/cosi-project/runtime/pkg/state/impl/inmem"
	"github.com/cosi-project/runtime/pkg/state/impl/namespaced"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/headroom-oracle/headroom/internal/omniconn"
)

// failing fails each eviction with the next of its errors, and then succeeds.
type failing struct {
	leaving
	errs  []error
	calls int
}

func (f *failing) Evict(context.Context, Machine) error {
	if f.calls++; f.calls <= len(f.errs) {
		return f.errs[f.calls-1]
	}
	return nil
}

func TestOnlyAVerdictOrALastingFailureUndoesADrain(t *testing.T) {
	lost, verdict := errors.New("connection reset"), fmt.Errorf("%w, because it is marked", ErrStays)
	for name, c := range map[string]struct {
		errs       []error
		calls      int
		passedOver bool
	}{
		"two lost calls":    {[]error{lost, lost}, 3, false},
		"a verdict":         {[]error{verdict}, 1, true},
		"a lasting failure": {slices.Repeat([]error{lost}, 30), 25, true},
	} {
		resources := state.WrapCore(namespaced.NewState(inmem.Build))
		require.NoError(t, resources.Create(t.Context(), omni.NewCluster("dev")))
		f, err := New(Options{Log: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		watch, err := omniconn.Over(resources).Watch(t.Context(), f.mirror.clusters)
		require.NoError(t, err)
		watch.Stop()
		reclaimer := &failing{errs: c.errs}
		u := f.AddCluster("dev", nil, fake.NewClientset()).newUpkeep()
		u.reclaimer, u.identity.doubt, f.lost = reclaimer, nil, nil

		machine := Machine{Name: "a"}
		for u.evict(t.Context(), machine); u.evictions["a"] != nil; {
			e := u.evictions["a"]
			<-e.done
			steer := func() { u.steerEvictions(t.Context(), []Machine{machine}, map[string]debt{"a": {owed: true}}) }
			if e.paused {
				require.False(t, e.setback.nextTry.IsZero(), name)
				e.setback.nextTry = time.Now().Add(time.Hour)
				steer()
				require.Same(t, e, u.evictions["a"], "no try comes before its time")
				e.setback.nextTry = time.Time{}
			}
			steer()
		}
		assert.Equal(t, c.calls, reclaimer.calls, name)
		assert.Equal(t, c.passedOver, u.failures["a"].why != "", name)
	}
}

func TestAPodThatLeavesEndsASetback(t *testing.T) {
	stalled := setback{}.after(3).after(3).after(4)
	assert.Equal(t, 15*time.Second, stalled.waited)
	assert.Equal(t, 20*time.Second, stalled.after(3).waited)
	assert.Equal(t, 5*time.Second, stalled.after(2).waited)
}
