package provider

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/fleettest"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/replace"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/userfile"
)

// roll is a fixture whose test takes each round of replacement itself.
type roll struct {
	fixture
	groups []Group
	// evicted lists the pods, in order. refusal, if set, is the answer to each eviction.
	evicted []string
	refusal error
	// most and fewest count the machines that were staying after any round.
	most, fewest int
}

const base = "dev-workers"

func basedGroup(least, most int) Group {
	return Group{Spec: fleet.Spec{Group: "workers", Extends: base}, Min: least, Max: most}
}

func startRoll(t *testing.T, groups ...Group) *roll {
	t.Parallel()
	r := &roll{fixture: fixture{Site: fleettest.New(t, false), t: t}, groups: groups, fewest: MaxSize}
	require.NoError(t, r.Omni.AddSet(omnisim.Set{Cluster: "dev", Class: "small"}))
	r.OnEviction(func(pod string) error {
		if r.refusal == nil {
			r.evicted = append(r.evicted, pod)
		}
		return r.refusal
	})
	r.Timeouts.PodCheck, r.Timeouts.Underused = userfile.Duration(time.Second), userfile.Duration(time.Millisecond)
	r.restart()
	return r
}

func (r *roll) restart() {
	r.Restart()
	r.provider = New(r.Cluster, r.groups)
}

// addBusy adds a machine with one pod.
func (r *roll) addBusy(group, pod, memory string) string {
	set := r.addMachine(group)
	r.AddSizedPod(pod, r.AwaitNode(set).Name, memory, nil)
	return set
}

func (r *roll) optIn(policy string) {
	require.NoError(r.t, r.Omni.AnnotateCluster("dev", replace.AnnotationReplace, policy))
	r.Await(func(c *assert.CollectT) { assert.Equal(c, policy, r.Cluster.Annotation(replace.AnnotationReplace)) })
}

func (r *roll) patchBase(id string) {
	require.NoError(r.t, r.Omni.AddPatch(omnisim.Patch{ID: id, Cluster: "dev", Set: base, Data: "machine: {nodeLabels: {" + id + ": set}}"}))
}

// until takes rounds until check finds nothing wrong.
func (r *roll) until(check func(c *assert.CollectT)) {
	r.t.Helper()
	r.Await(func(c *assert.CollectT) {
		r.provider.handOver(r.t.Context())
		r.Cluster.Demand.Report(r.t.Context(), r.provider.outlook())
		r.most, r.fewest = max(r.most, len(r.Staying())), min(r.fewest, len(r.Staying()))
		check(c)
	})
}

func (r *roll) untilLogged(text string) {
	r.t.Helper()
	r.until(func(c *assert.CollectT) { assert.Contains(c, r.Logged(), text) })
}

func (r *roll) untilNoted(set, text string) {
	r.t.Helper()
	r.until(func(c *assert.CollectT) { assert.Contains(c, r.note(set), text) })
}

func (r *roll) untilGone(set string) {
	r.t.Helper()
	r.until(func(c *assert.CollectT) { assert.NotContains(c, r.Staying(), set) })
}

// looks takes rounds for as long as three searches for a machine to replace take. It is for showing that nothing happens.
func (r *roll) looks() {
	end := time.Now().Add(3 * r.Cluster.Waits.Replace.Look)
	r.until(func(c *assert.CollectT) { assert.True(c, time.Now().After(end)) })
}

func (r *roll) note(set string) string {
	m, _ := r.Cluster.Machines.Get(set)
	return m.Annotations[omniconn.AnnotationOutdated]
}

func (r *roll) isCordoned(set string) bool {
	m, _ := r.Cluster.Machines.Get(set)
	node, err := r.Kube.CoreV1().Nodes().Get(context.Background(), m.NodeName, metav1.GetOptions{})
	return err == nil && node.Spec.Unschedulable
}

// reported is the replacement in the last report of demand.
func (r *roll) reported() *headroomv1.Replacement {
	for _, report := range slices.Backward(r.Oracle.Demands()) {
		return report.GetReplacement()
	}
	return nil
}
