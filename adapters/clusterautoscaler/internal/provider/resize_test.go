package provider

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api/client"
	"github.com/headroom-oracle/headroom/internal/externalgrpc"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

func (f fixture) placeholders(group string) (ids []string) {
	for id, state := range f.states(group) {
		if strings.HasPrefix(state, "CREATING NoRoom (class 1): class small had room for only") {
			ids = append(ids, id)
		}
	}
	return ids
}

func TestWhatWasNotGrantedIsAPlaceholderUntilItIsTakenBack(t *testing.T) {
	t.Parallel()
	f := start(t, smallGroup("workers", 0, 10))
	f.Omni.SetDelays(omnisim.Delays{Boot: time.Hour})
	f.Oracle.GrantAtMost("small", 2)
	require.NoError(t, f.increase("workers", 5))
	granted := f.Staying()
	require.Len(t, granted, 2)
	require.Len(t, f.placeholders("workers"), 3)
	assert.EqualValues(t, 5, f.sizes("workers").target)

	require.NoError(t, f.delete("workers", madeUpNode(f.placeholders("workers")[0])))
	assert.EqualValues(t, 4, f.sizes("workers").target)
	assert.ElementsMatch(t, granted, f.Staying())

	_, err := f.provider.NodeGroupDecreaseTargetSize(t.Context(), &externalgrpc.Resize{Id: "workers", Delta: -3})
	require.NoError(t, err)
	assert.Empty(t, f.placeholders("workers"), "placeholders go first")
	assert.Len(t, f.Staying(), 1)
}

func TestAPlaceholderThatNobodyDeletesLapses(t *testing.T) {
	var u placeholders
	u.add("workers", "no room", []string{"old", "new"})
	u.list[0].since = time.Now().Add(-4 * time.Minute)
	u.list[1].since = time.Now().Add(-2 * time.Minute)
	left := u.of("workers")
	require.Len(t, left, 1)
	assert.Equal(t, "new", left[0].name)
}

func TestARefusedIncreaseLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	f := start(t, smallGroup("workers", 0, 3))
	require.ErrorContains(t, f.increase("workers", 4), "a max of 3")
	require.ErrorContains(t, f.increase("workers", 0), "cannot grow by 0")
	require.ErrorContains(t, f.increase("workers:outdated", 1), "can only shrink")
	require.ErrorContains(t, f.increase("nobody", 1), `no node group "nobody"`)
	assert.Empty(t, f.Oracle.Requests())

	f.Oracle.Refuse("small", &client.Refusal{Code: client.CodeNoRoom, Message: "memory is short"})
	require.ErrorContains(t, f.increase("workers", 3), "memory is short")
	assert.Empty(t, f.states("workers"))
}

func TestDeletionKeepsWhatItMust(t *testing.T) {
	t.Parallel()
	f := start(t, smallGroup("workers", 1, 10), smallGroup("others", 0, 10))
	first, firstNode := f.addNode("workers")
	second, secondNode := f.addNode("workers")

	require.ErrorContains(t, f.delete("others", firstNode), `no machine of group "others"`)
	require.ErrorContains(t, f.delete("workers", &externalgrpc.Node{Name: "by-hand"}), "no machine of group")
	require.ErrorContains(t, f.delete("workers", &externalgrpc.Node{Name: "left-behind", ProviderId: idOf(first)}), "no machine of group")
	require.ErrorContains(t, f.delete("workers", madeUpNode(idOf(first))), "it has joined")
	f.SetWarm("small", 2)
	require.ErrorContains(t, f.delete("workers", firstNode), "keep 2 machines warm")
	f.SetWarm("small", 0)
	_, err := f.provider.NodeGroupDecreaseTargetSize(t.Context(), &externalgrpc.Resize{Id: "workers", Delta: -2})
	require.NoError(t, err)
	require.ElementsMatch(t, []string{first, second}, f.Staying())

	require.ErrorContains(t, f.delete("workers", firstNode, secondNode), "has a min of 1")
	assert.Equal(t, []string{second}, f.Staying())
	assert.NoError(t, f.delete("workers", firstNode), "a deletion may be repeated")
}

func TestAMachineCountsAsGoneOnlyOnACurrentView(t *testing.T) {
	t.Parallel()
	f := start(t, smallGroup("workers", 0, 10))
	gone := &externalgrpc.Node{Name: "gone", ProviderId: idOf("dev-workers-hraaaaaaaa")}
	require.NoError(t, f.delete("workers", gone))
	f.LoseOmni()
	assert.ErrorContains(t, f.delete("workers", gone), "Omni")
}

func TestANodeThatWasTaintedOnlyInACopyStays(t *testing.T) {
	t.Parallel()
	f := start(t, smallGroup("workers", 0, 10))
	set, node := f.addNode("workers")
	require.ErrorContains(t, f.deleteUntainted("workers", node), "lacks the taint ToBeDeletedByClusterAutoscaler")
	require.Equal(t, []string{set}, f.Staying())
	require.NoError(t, f.delete("workers", node))
	assert.Empty(t, f.Staying())
}
