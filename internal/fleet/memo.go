package fleet

import (
	"context"

	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
)

const annotationMemo = "headroom.dev/memo"

// Memo is a short text that an adapter keeps in Omni for one cluster. It holds what must outlast both a restart and a machine's set.
//
// Omni has no resource for that. So the text is an annotation on an empty config patch for a set that
// never exists. Such a patch reaches no machine, and a template sync leaves it alone.
type Memo struct{ cluster *Cluster }

// id names both the patch and its set. No machine's set has such a name.
func (m Memo) id() string { return "headroom-memo-" + m.cluster.ownership.owner + "-" + m.cluster.name }

// Read answers from memory, so it may not yet show the last Write. The text is empty if there is none.
func (m Memo) Read() (string, error) {
	if err := m.cluster.Current(); err != nil {
		return "", err
	}
	if p, _ := m.cluster.fleet.mirror.patches.Get(m.id()); !p.tearingDown {
		return p.annotations[annotationMemo], nil
	}
	return "", nil
}

// Write replaces the text. An empty one removes the patch.
func (m Memo) Write(ctx context.Context, text string) error {
	c := m.cluster
	if c.fleet.Observing() {
		return ErrObserving
	}
	conn, err := c.writer()
	if err != nil {
		return err
	}
	if text == "" {
		return tearDown(ctx, conn, omni.NewConfigPatch(m.id()).Metadata())
	}
	ctx, cancel := context.WithTimeout(ctx, writeDeadline)
	defer cancel()
	return conn.Explain(safe.StateModify(ctx, conn.State(), omni.NewConfigPatch(m.id()), func(r *omni.ConfigPatch) error {
		c.ownership.label(r, "")
		r.Metadata().Labels().Set(omni.LabelMachineSet, m.id())
		r.Metadata().Annotations().Set(annotationMemo, text)
		return r.TypedSpec().Value.SetUncompressedData([]byte("machine: {}\n"))
	}))
}
