package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"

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
		"a lasting failure": {[]error{lost, lost, lost, lost, lost, lost}, 5, true},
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
			<-u.evictions["a"].done
			u.steerEvictions(t.Context(), []Machine{machine}, map[string]debt{"a": {owed: true}})
		}
		assert.Equal(t, c.calls, reclaimer.calls, name)
		assert.Equal(t, c.passedOver, u.failures["a"].why != "", name)
	}
}
