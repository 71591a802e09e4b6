package faults

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// rule is one of the ledger's rules that can be taken out by lying to it in the way that the rule forbids.
type rule string

const (
	watchesOnly     rule = "read Omni through watches"
	guestsFirst     rule = "list VMs and zvols before free space"
	asOldAsFirst    rule = "a view is as old as its first call"
	droppedStay     rule = "a dropped machine stays until a later read"
	readAfterGap    rule = "after a gap, grant only on a later read"
	namesSettle     rule = "unseen names settle"
	newStoreSettles rule = "a new store waits"
	suspendCounts   rule = "a view ages during a suspend"
)

const trippedPrefix = "tripped, as it must: "

// trap says where the lack of a rule shows.
type trap struct {
	story story
	// firstSeed is one that is known to trip. The search starts there only to save time.
	firstSeed uint64
	// verdict is part of the invariant that must break.
	verdict string
}

// spring plays the trap's story until its invariant breaks, and returns the seed that broke it.
func (tr trap) spring(t *testing.T, without rule) uint64 {
	const mostSeeds = 200
	for seed := tr.firstSeed; seed < tr.firstSeed+mostSeeds; seed++ {
		verdict, _, _ := strings.Cut(simulate(t, tr.story, seed, without).broken, "\n")
		t.Logf("seed %d of %s: %s", seed, tr.story.name, cmp.Or(verdict, "it passes"))
		if strings.Contains(verdict, tr.verdict) {
			t.Log(trippedPrefix + verdict)
			return seed
		}
	}
	t.Fatalf("in %d seeds of %s, the simulation never said %q", mostSeeds, tr.story.name, tr.verdict)
	return 0
}

// requirePassesWithTheRule shows that a seed tripped for the lack of the rule, and not for another reason.
func (tr trap) requirePassesWithTheRule(t *testing.T, seed uint64) {
	require.Empty(t, simulate(t, tr.story, seed, "").broken, "this seed fails with the rule in place too, so it proves nothing")
}

func TestALieToTheLedgerTripsTheSimulation(t *testing.T) {
	for without, tr := range map[rule]trap{
		watchesOnly:     {races, 1, "promised twice"},
		guestsFirst:     {races, 3, "promised twice"},
		asOldAsFirst:    {races, 2, "promised twice"},
		droppedStay:     {races, 3, "promised twice"},
		readAfterGap:    {races, 4, "promised twice"},
		namesSettle:     {races, 1, "promised twice"},
		newStoreSettles: {races, 10, "promised twice"},
		suspendCounts:   {upsets, 4, "too old"},
	} {
		t.Run(string(without), func(t *testing.T) {
			t.Parallel()
			tr.requirePassesWithTheRule(t, tr.spring(t, without))
		})
	}
}
