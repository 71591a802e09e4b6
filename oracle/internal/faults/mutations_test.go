package faults

import (
	"encoding/json"
	"flag"
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Most rules cannot be taken out by a lie. For those, the simulation is built once more, over a copy of the
// product in which one line of each rule can be switched off. The product itself has no such switch.

var runMutations = flag.Bool("mutations", false, "build the simulation without each of the product's rules, and want it to fail")

// mutationVariable names, in the environment of that build, the mutation that is switched on.
const mutationVariable = "HEADROOM_MUTATION"

// mutation takes out one rule.
type mutation struct {
	// file is below the module's root, and has the text intact once. In mutated, $OFF is true while the rule is out.
	file, intact, mutated string
	trap
}

var mutations = map[string]mutation{
	"a debt leaves the guarantee whole in every resource": {
		"oracle/internal/share/search.go", "if each > 0 {", "if each > 0 && (!$OFF || resource == 0) {",
		trap{turns, 2, "cuts into a guarantee"},
	},
	"a hold covers no guarantee": {
		"oracle/internal/share/occupancy.go", "return o.Line == model.LineHeld", "return !$OFF && o.Line == model.LineHeld",
		trap{turns, 2, "cuts into a guarantee"},
	},
	"a hold pays no debt": {
		"oracle/internal/debt/scene.go", "isRemovable := occupant.Removable ||", "isRemovable := occupant.Removable || $OFF && occupant.Line == model.LineHeld ||",
		trap{crowds, 6, "a debt is not paid"},
	},
	"the payers of a debt are searched for": {
		"oracle/internal/share/search.go", "|| s.extendWithout(next)", "|| !$OFF && s.extendWithout(next)",
		trap{crowds, 14, "a debt is not paid"},
	},
	"a renewal is judged as a new hold": {
		"oracle/internal/ledger/renewal.go", "; !asksForMoreTime {", "; $OFF || !asksForMoreTime {",
		trap{turns, 1, "guaranteed room is promised twice"},
	},
	"a long hold is judged for all its time": {
		"oracle/internal/ledger/longhold.go", "; !isLongHold ||", "; $OFF || !isLongHold ||",
		trap{turns, 2, "guaranteed room is promised twice"},
	},
	"a hold with no host and no class is charged": {
		"oracle/internal/ledger/catalog.go", "if c.hasLostItsHost(r) {", "if !$OFF && c.hasLostItsHost(r) {",
		trap{upsets, 8, "promised twice"},
	},
	"a short settle waits for the writers": {
		"oracle/internal/ledger/settle.go", "return max(settle,", "if $OFF { return settle }; return max(settle,",
		trap{upsets, 7, "promised twice"},
	},
	"a grant is confirmed before the write": {
		"internal/fleet/grant.go", "if !g.mustConfirm {", "if $OFF || !g.mustConfirm {",
		trap{upsets, 8, "promised twice"},
	},
	"a fresh copy is known by its Leases": {
		"internal/identity/check.go", "doubt = c.leases.check(c.nodes, c.members)", "if !$OFF { doubt = c.leases.check(c.nodes, c.members) }",
		trap{turns, 8, "its Kubernetes is not that cluster"},
	},
	"an adapter checks whom it serves": {
		"internal/fleet/cluster.go", "return c.Identity.Doubt()", "if $OFF { return nil }; return c.Identity.Doubt()",
		trap{turns, 1, "its Kubernetes is not that cluster"},
	},
	"a restored copy is known by its control plane": {
		"internal/identity/members.go", "if isControlPlane &&", "if !$OFF && isControlPlane &&",
		trap{turns, 1, "its Kubernetes is not that cluster"},
	},
	"an orphan with a Node stays": {
		"internal/fleet/orphans.go", "err := u.cluster.Remover.Cancel(", "end := u.cluster.Remover.Cancel; if $OFF { end = u.cluster.Remover.Remove }; err := end(",
		trap{turns, 2, "it had a Node and nobody named it"},
	},
	"a gap in the oracle pauses a drain": {
		"internal/handover/debts.go", "case !report.CanJudge(", "case !$OFF && !report.CanJudge(",
		trap{turns, 7, "uncordoned because of a mere gap"},
	},
	"one lost call fails no drain": {
		"internal/handover/drain.go", ">= d.patience {", ">= d.patience || $OFF {",
		trap{turns, 6, "uncordoned because of a mere gap"},
	},
	"a drain outlasts a restart": {
		"internal/handover/drain.go", "d.evicting = stage ==", "d.evicting = !$OFF && stage ==",
		trap{turns, 4, "went back to waiting"},
	},
	"a Link belongs to the cluster with the longest name": {
		"internal/fleet/ownership.go", "if len(other) > len(o.cluster) &&", "if !$OFF && len(other) > len(o.cluster) &&",
		trap{races, 1, "swept another cluster's Link"},
	},
	"a long leftover delays no drain": {
		"internal/adapter/timeouts.go", "pace := min(leftover.Minutes(), 1)", "pace := min(leftover.Minutes(), 1); if $OFF { pace = leftover.Minutes() }",
		trap{turns, 35, "a debt is not paid"},
	},
	"a shortage must outlast the patience": {
		"oracle/internal/book/strain/strain.go", "passed := r.At.Sub(g.last.At)", "if $OFF { patience = 0 }; passed := r.At.Sub(g.last.At)",
		trap{sieges, 1, "host has no true cause"},
	},
	"a cluster gives way only for its own reasons": {
		"oracle/internal/debt/scene.go", "Reclaim.On(s.Host, reason)", "Reclaim.On(s.Host, reason) || $OFF && s.Policy.Of(cluster).Reclaim.Any()",
		trap{rivals, 1, "has not opted in"},
	},
	"equals take nothing from each other": {
		"oracle/internal/debt/priority.go", ".Priority < priority &&", ".Priority < priority + map[bool]int{true: 1}[$OFF] &&",
		trap{batchRanksLowest, 3, "whose priority is no higher"},
	},
	"a limit gives notice": {
		"oracle/internal/debt/limit.go", "need.Creditors, need.InPart =", "if $OFF { need = s.needFrom(s.At) }; need.Creditors, need.InPart =",
		trap{allHaveALimit, 1, "too little notice"},
	},
	"a handover that has begun goes on": {
		"oracle/internal/ledger/commons.go", "host := commons.Host()", "host := commons.Host(); if $OFF { for _, o := range occupancy.Occupants { m := *o.Machine; m.Handover = \"\"; o.Machine = &m } }",
		trap{rivals, 6, "does not hold still"},
	},
	"freed room is kept for the demand": {
		"oracle/internal/share/kept.go", "if len(e.Pressing) == 0 {", "if $OFF || len(e.Pressing) == 0 {",
		trap{batchRanksLowest, 2, "evicted twice for one debt"},
	},
	"a met claim keeps its room": {
		"oracle/internal/ledger/claims.go", "&& left > 0 {", "&& left > 0 && !$OFF {",
		trap{squeezes, 4, "promised twice"},
	},
	"a met claim takes nothing more": {
		"oracle/internal/ledger/terms.go", "&& !claim.IsMet() {", "&& ($OFF || !claim.IsMet()) {",
		trap{squeezes, 1, "no true cause"},
	},
	"an unused guarantee is lent": {
		"oracle/internal/share/entitlement.go", "if quota.Lends {", "if !$OFF && quota.Lends {",
		trap{allLendAndKeep, 8, "wait beside idle room"},
	},
	"eviction waits for the deadline": {
		"internal/handover/debts.go", "notice := max(told.Remaining-waits.Handover, 0)", "notice := max(told.Remaining-waits.Handover, 0); if $OFF { notice = 0 }",
		trap{allHaveALimit, 1, "evicted too early"},
	},
	"a drain waits for an oracle that has restarted": {
		"internal/handover/restart.go", "&& !h.awaiting[m.Name]", "&& ($OFF || !h.awaiting[m.Name])",
		trap{sieges, 1, "twice for one debt"},
	},
	"a new adapter waits for the oracle too": {
		"internal/handover/restart.go", "= awaited[m.Name] || anyEvicts", "= awaited[m.Name] || anyEvicts && (!$OFF || len(h.drains) > 0)",
		trap{sieges, 1, "twice for one debt"},
	},
	"every owed node is cordoned at once": {
		"internal/handover/choose.go", "&& now.isOwed(m) && (mayCordon", "&& now.isOwed(m) && (!$OFF || len(drains)+len(chosen.toDrain) == 0) && (mayCordon",
		trap{sieges, 2, "evicted twice for one debt"},
	},
	"a debt must last before it evicts": {
		"internal/handover/debts.go", "notice == 0 && longNear,", "notice == 0 && (longNear || $OFF),",
		trap{sieges, 1, "for a figure that may pass"},
	},
	"a cluster without reclaim drains nothing": {
		"internal/oraclefeed/debts.go", "|| !r.share.GetReclaim() {", "|| !r.share.GetReclaim() && !$OFF {",
		trap{nobodyGivesWay, 2, "was cordoned, and is not owed"},
	},
	"only what is over a limit is owed": {
		"oracle/internal/share/entitlement.go", "return e.limited(e.Use).Beyond(e.Limit)", "if $OFF { return e.limited(e.Use) }; return e.limited(e.Use).Beyond(e.Limit)",
		trap{allHaveALimit, 1, "limit has no true cause"},
	},
	"a rise outside Omni must last before it evicts": {
		"oracle/internal/debt/host.go", "if len(s.Passing) == 0 {", "if $OFF || len(s.Passing) == 0 {",
		trap{halfIsGuaranteed, 2, "no true cause"},
	},
	"a priority waits for a short hold": {
		"oracle/internal/debt/priority.go", "then = then.At(s.At.Add(passingHold))", "if !$OFF { then = then.At(s.At.Add(passingHold)) }",
		trap{rivals, 13, "priority, which has no true cause"},
	},
	"a claim is met only once its room is free": {
		"oracle/internal/ledger/claimsmet.go", "switch needed, startable :=", "if $OFF { free = 1 << 60 }; switch needed, startable :=",
		trap{squeezes, 1, "is called met"},
	},
	"a claim stands behind the guarantees": {
		"oracle/internal/debt/host.go", "then.Free = then.Free.Minus(entitled.Unused)", "if $OFF { continue }; then.Free = then.Free.Minus(entitled.Unused)",
		trap{squeezes, 9, "takes guaranteed room"},
	},
	"the willing pay a lender first": {
		"oracle/internal/debt/guarantee.go", "if s.hasLenderOrClaimant(needs) {", "if !$OFF && s.hasLenderOrClaimant(needs) {",
		trap{batchKeepsWhatIsLent, 6, "does not settle: guarantees lack"},
	},
	"a short host is owed": {
		"oracle/internal/debt/host.go", "; short == 0 || !isNews {", "; $OFF || short == 0 || !isNews {",
		trap{sieges, 1, "does not settle: the host is"},
	},
	"a claim for memory is owed": {
		"oracle/internal/debt/debts.go", "range s.Owed() {", "range s.Owed() { if $OFF && owed.Reason == model.ReasonHost && !owed.InPart { continue }",
		trap{allYieldToTheHost, 1, "does not settle: claims for"},
	},
	"what is over a limit is owed": {
		"oracle/internal/debt/limit.go", "if len(over) == 0 {", "if $OFF || len(over) == 0 {",
		trap{allHaveALimit, 1, "is over its limit"},
	},
	"a priority is owed": {
		"oracle/internal/debt/priority.go", "if !entitled.Outranks() ||", "if $OFF || !entitled.Outranks() ||",
		trap{rivals, 1, "a lower priority has borrowed"},
	},
}

func TestAMutationOfTheProductTripsTheSimulation(t *testing.T) {
	if name := os.Getenv(mutationVariable); name != "" {
		mutations[name].spring(t, "")
		return
	}
	// This much runs always, so that a change to a rule's line cannot leave its mutation behind.
	sources := mutatedSources(t)
	if !*runMutations {
		t.Skip("it builds the simulation a second time: pass -mutations, as `make faults` does")
	}
	program, test := buildMutants(t, sources), t.Name()
	for _, name := range sortedKeys(mutations) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := exec.CommandContext(t.Context(), program, "-test.v", "-test.run", test)
			run.Env = append(os.Environ(), mutationVariable+"="+name)
			output, err := run.CombinedOutput()
			require.NoError(t, err, "%s", output)
			_, rest, tripped := strings.Cut(string(output), trippedPrefix)
			require.True(t, tripped, "%s", output)
			verdict, _, _ := strings.Cut(rest, "\n")
			t.Log(trippedPrefix + verdict)

			var seed uint64
			_, err = fmt.Sscanf(verdict, "seed %d", &seed)
			require.NoError(t, err)
			mutations[name].requirePassesWithTheRule(t, seed)
		})
	}
}

// buildMutants returns the path of this package's tests, built over the mutated sources.
func buildMutants(t *testing.T, sources map[string]string) string {
	dir := t.TempDir()
	write := func(name string, content []byte) string {
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, content, 0o600))
		return path
	}
	replace := map[string]string{}
	for path, source := range sources {
		replace[path] = write(fmt.Sprint(len(replace), ".go"), []byte(source))
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{replace})
	require.NoError(t, err)

	program := filepath.Join(dir, "mutants")
	build := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", write("overlay.json", overlay), "-o", program)
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return program
}

// mutatedSources returns files by their paths. Each mutated package gets one more, which reads the switch.
func mutatedSources(t *testing.T) map[string]string {
	root, err := filepath.Abs("../../..")
	require.NoError(t, err)
	sources := map[string]string{}
	for name, m := range mutations {
		path := filepath.Join(root, m.file)
		if sources[path] == "" {
			source, err := os.ReadFile(path)
			require.NoError(t, err)
			sources[path] = string(source)
		}
		require.Equal(t, 1, strings.Count(sources[path], m.intact),
			"%s must have `%s` once: point the mutation %q at the line that now holds its rule", m.file, m.intact, name)
		mutated := strings.ReplaceAll(m.mutated, "$OFF", fmt.Sprintf("(mutation == %q)", name))
		sources[path] = strings.Replace(sources[path], m.intact, mutated, 1)
		_, err := parser.ParseFile(token.NewFileSet(), m.file, sources[path], 0)
		require.NoError(t, err, "the mutation %q no longer fits its line", name)

		dir := filepath.Dir(path)
		sources[filepath.Join(dir, "mutation.go")] = fmt.Sprintf(`package %s; import "os"; var mutation = os.Getenv(%q)`, filepath.Base(dir), mutationVariable)
	}
	return sources
}
