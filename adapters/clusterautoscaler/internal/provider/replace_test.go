package provider

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/headroom-oracle/headroom/internal/externalgrpc"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/sim/providersim"
	"github.com/headroom-oracle/headroom/internal/userfile"
)

var errBudget = apierrors.NewTooManyRequests("the budget allows no eviction", 10)

func TestWithRoomEachNewMachineComesFirst(t *testing.T) {
	r := startRoll(t, basedGroup(2, 5))
	first, second := r.addBusy("workers", "web", "1Gi"), r.addBusy("workers", "api", "1Gi")
	r.Omni.BlockJoins(func(omnisim.Node) bool { return true })
	r.patchBase("tuning")
	r.optIn("outdated")
	r.until(func(c *assert.CollectT) { assert.Len(c, r.Staying(), 3) })
	r.restart()
	r.looks()
	assert.False(t, r.isCordoned(first), "the new machine has no Node yet")

	r.Omni.BlockJoins(nil)
	r.untilGone(second)
	r.looks()
	assert.Equal(t, []string{"web", "api"}, r.evicted)
	assert.Equal(t, []int{2, 3}, []int{r.fewest, r.most})
	assert.Equal(t, 2, strings.Count(r.Logged(), "replacing a machine"), "no new machine is outdated")
	assert.Nil(t, r.reported())
	text, err := r.Cluster.Memo.Read()
	require.NoError(t, err)
	assert.Empty(t, text)
}

func TestOnAFullHostTheOldMachineGoesOnlyOnceItsRoomIsKept(t *testing.T) {
	r := startRoll(t, basedGroup(0, 5))
	set := r.addBusy("workers", "web", "1Gi")
	r.SetFits("small", 0, "memory is short")
	r.patchBase("tuning")
	r.optIn("outdated")
	r.untilNoted(set, "it stays, because the oracle cannot keep its room: upgrade the oracle")
	r.Oracle.AnswerReplacements(false, "it would not fit")
	r.untilNoted(set, "it stays, because it would not fit")
	assert.Empty(t, r.evicted)
	assert.NotContains(t, r.Logged(), "handing over a machine")

	r.Oracle.AnswerReplacements(true, "")
	r.untilGone(set)
	r.Await(func(c *assert.CollectT) { assert.Empty(c, r.Cluster.Machines.List()) })
	r.restart()
	r.Await(func(c *assert.CollectT) { assert.NoError(c, r.Cluster.Kube.Gap(t.Context())) })
	before := len(r.Oracle.Demands())
	r.Cluster.Demand.Report(t.Context(), r.provider.outlook())
	require.Len(t, r.Oracle.Demands(), before+1)
	assert.Equal(t, set, r.reported().GetSet(), "even the first report after a restart keeps the room")

	r.SetFits("small", 1, "")
	assert.Zero(t, r.provider.describeCurrent(r.provider.groups()[0], targets{}).GetMaxSize(), "the autoscaler must not take that room")
	r.untilLogged("replaced a machine")
	assert.Len(t, r.Staying(), 1)
	assert.Nil(t, r.reported())
	assert.Equal(t, 1, r.most)
}

func TestAMachineThatTakesTheKeptRoomWillDo(t *testing.T) {
	r := startRoll(t, basedGroup(0, 5))
	set := r.addBusy("workers", "web", "1Gi")
	r.SetFits("small", 0, "memory is short")
	r.Oracle.AnswerReplacements(true, "")
	r.patchBase("tuning")
	r.optIn("outdated")
	r.untilGone(set)
	taker := r.addMachine("workers")
	r.untilLogged("by=" + taker)
	r.until(func(c *assert.CollectT) { assert.Nil(c, r.reported()) })
}

func TestAFailedMachineStopsTheRollUntilSomethingChanges(t *testing.T) {
	r := startRoll(t, basedGroup(0, 5))
	first, second := r.addBusy("workers", "web", "1Gi"), r.addBusy("workers", "api", "1Gi")
	heal := r.Provider.Fail(providersim.StepUploadISO, func(string) bool { return true }, errors.New("the image is broken"))
	r.patchBase("bad")
	r.optIn("outdated")
	r.untilNoted(second, "replacement has stopped: the new machine")
	assert.Contains(t, r.note(second), "the image is broken")
	for _, m := range r.Cluster.Machines.List() {
		if m.Failure != "" {
			require.NoError(t, r.delete("workers", madeUpNode(idOf(m.Name))))
		}
	}
	heal()
	r.until(func(c *assert.CollectT) { assert.Len(c, r.Cluster.Machines.List(), 2) })
	r.restart()
	r.looks()
	assert.Equal(t, []string{first, second}, r.Staying())
	assert.Empty(t, r.evicted)

	r.patchBase("mended")
	r.untilGone(first)
}

func TestAMachineThatNeverJoinsCostsOneNodeAtMost(t *testing.T) {
	r := startRoll(t, basedGroup(0, 2))
	r.addBusy("workers", "web", "1Gi")
	second := r.addBusy("workers", "api", "1Gi")
	r.Oracle.AnswerReplacements(true, "")
	r.Omni.StallJoins(func(omnisim.Node) omnisim.Stall { return omnisim.Unregistered })
	r.patchBase("bad")
	r.optIn("outdated")
	r.until(func(c *assert.CollectT) { assert.NotEmpty(c, r.Cluster.Replacer.Progress().New) })
	r.Timeouts.Join = userfile.Duration(time.Second)
	r.restart()
	r.untilNoted(second, "was not ready within 1s")
	r.looks()
	assert.Equal(t, []string{"web"}, r.evicted)
	assert.Equal(t, 2, r.most, "a group at its max loses a machine first")
}

func TestBlockedNodesDoNotStallTheRest(t *testing.T) {
	r := startRoll(t, basedGroup(0, 5))
	marked, picky := r.addBusy("workers", "web", "1Gi"), r.addMachine("workers")
	r.AddSizedPod("local", r.AwaitNode(picky).Name, "1Gi", map[string]string{"kubernetes.io/hostname": r.AwaitNode(picky).Name})
	r.AddPod("database", r.AwaitNode(marked).Name, map[string]string{"karpenter.sh/do-not-disrupt": "true"})
	failing, free := r.addBusy("workers", "stuck", "1Gi"), r.addBusy("workers", "api", "1Gi")
	r.refusal = errors.New("the webhook objects")
	r.patchBase("tuning")
	r.optIn("outdated")
	r.untilNoted(failing, "the webhook objects")
	r.refusal = nil
	r.untilGone(free)

	assert.Contains(t, r.note(marked), "pod default/database is marked not to be disrupted")
	assert.Contains(t, r.note(picky), "some of its pods might find no place")
	assert.False(t, r.isCordoned(failing))
	assert.Equal(t, []string{"api"}, r.evicted)
	assert.Len(t, r.Oracle.Requests(), 5, "the machine that was started for the failing node serves for the next")
}

func TestADrainIsCalledBack(t *testing.T) {
	for name, change := range map[string]func(r *roll, other string){
		"the cluster has opted out":                        func(r *roll, _ string) { r.optIn("underused") },
		"it is no longer outdated":                         func(r *roll, _ string) { r.AddClass("small", 2, 4) },
		"its cluster must first hand over another machine": func(r *roll, other string) { r.SetOwedIn(time.Hour, other) },
		"the room is gone":                                 func(r *roll, _ string) { r.Oracle.AnswerReplacements(false, "the room is gone") },
	} {
		t.Run(name, func(t *testing.T) {
			r := startRoll(t, smallGroup("workers", 0, 1), Group{Spec: fleet.Spec{Group: "others", Class: "large"}, Max: 1})
			set, other := r.addBusy("workers", "web", "1Gi"), r.addBusy("others", "api", "7Gi")
			r.Oracle.AnswerReplacements(true, "")
			r.refusal = errBudget
			r.AddClass("small", 2, 5)
			r.optIn("outdated")
			r.until(func(c *assert.CollectT) { assert.True(c, r.isCordoned(set)) })

			change(r, other)
			r.until(func(c *assert.CollectT) { assert.False(c, r.isCordoned(set)) })
			assert.Regexp(t, "a replacement is called off.*"+name, r.Logged())
			r.looks()
			assert.False(t, r.isCordoned(set))
			assert.Nil(t, r.reported())
			assert.Contains(t, r.Staying(), set)
		})
	}
}

func TestAGroupNeverLeavesItsSizesForAReplacement(t *testing.T) {
	r := startRoll(t, basedGroup(1, 1))
	set := r.addBusy("workers", "web", "1Gi")
	r.Oracle.AnswerReplacements(true, "")
	r.patchBase("tuning")
	r.optIn("outdated")
	r.untilNoted(set, "group workers has a min of 1, and may have no more either: raise its max by one")
	r.groups[0].Max = 2
	r.SetFits("small", 0, "memory is short")
	r.restart()
	r.untilNoted(set, "there is no room to start a new machine first")
	assert.Equal(t, []int{1, 1}, []int{r.fewest, r.most})

	r.refusal = errBudget
	r.SetFits("small", 1, "")
	r.until(func(c *assert.CollectT) { assert.True(c, r.isCordoned(set)) })
	r.groups[0].Min = 0
	successor := r.AwaitNode(r.Cluster.Replacer.Progress().New)
	reply, err := r.provider.NodeGroupForNode(t.Context(), &externalgrpc.NodeQuery{Node: &externalgrpc.Node{Name: successor.Name, ProviderId: successor.Spec.ProviderID}})
	require.NoError(t, err)
	assert.EqualValues(t, 1, reply.GetGroup().GetMinSize(), "the autoscaler must not remove the new node while it is empty")
}

func TestAnUnderusedNodeIsSwappedOnAFullHost(t *testing.T) {
	r := startRoll(t, smallGroup("small", 0, 5), Group{Spec: fleet.Spec{Group: "large", Class: "large"}, Max: 5})
	busy, picky, idle := r.addBusy("large", "database", "5Gi"), r.addMachine("large"), r.addBusy("large", "web", "1Gi")
	r.AddSizedPod("picky", r.AwaitNode(picky).Name, "1Gi", map[string]string{fleet.LabelGroup: "large"})
	for _, set := range []string{busy, picky, idle} {
		r.SetCapacity(r.AwaitNode(set).Name, 4, 8)
	}
	r.Oracle.AnswerReplacements(true, "")
	r.optIn("underused")
	r.looks()
	assert.Len(t, r.Staying(), 3, "the host is not full")

	r.SetFits("small", 0, "memory is short")
	r.SetFits("large", 0, "memory is short")
	r.Timeouts.Underused = userfile.Duration(time.Hour)
	r.restart()
	r.looks()
	assert.NotContains(t, r.Logged(), "replacing a machine", "it has not been underused for long")

	r.Timeouts.Underused = userfile.Duration(time.Second)
	r.restart()
	r.untilGone(idle)
	assert.Equal(t, "small", r.reported().GetClass())
	r.SetFits("small", 1, "")
	r.untilLogged("replaced a machine")
	smaller := r.provider.machines("small")[0]
	r.SetCapacity(smaller.NodeName, 2, 4)
	r.AddSizedPod("web", smaller.NodeName, "1Gi", nil)
	r.SetFits("small", 0, "memory is short")
	r.looks()
	assert.ElementsMatch(t, []string{busy, picky, smaller.Name}, r.Staying())
	assert.Equal(t, 1, strings.Count(r.Logged(), "replacing a machine"))
}
