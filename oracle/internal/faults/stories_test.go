package faults

import (
	"time"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
)

// story is one kind of run: a site, and the moves that are drawn from at each step.
type story struct {
	name  string
	steps int
	setUp func(*world)
	moves func(*world) []move
	// shows are events without which its runs would prove little.
	shows []string
}

// move is one step. It gets one of the adapters, and is counted under its name if it has one.
type move struct {
	weight int
	name   string
	make   func(*adapter)
}

var (
	// races is about the order of reads and writes, within seconds.
	races = story{"races", 10_000, setUpRaces, raceMoves, []string{"machines", "removals", "refusals", "late writes", "failed provisions", "swept Links"}}
	// upsets adds holds, and what operators do to an oracle.
	upsets = story{"upsets", 5000, setUpUpsets, upsetMoves, []string{"holds", "renewals", "late writes", "suspends", "restored stores", "renamed hosts", "deleted classes"}}
	// turns is about guarantees, debts and drains, over half an hour.
	turns = story{"turns", 2500, setUpTurns, turnMoves, []string{"handovers", "evictions", "uncordons", "refused renewals", "restores in place", "starts on a wrong Kubernetes"}}
	// crowds fills a small host with machines and holds of very unequal sizes, and then asks for most of it back.
	crowds = story{"crowds", 600, setUpCrowds, crowdMoves, []string{"handovers", "holds"}}

	stories = []story{races, upsets, turns, crowds, squeezes, rivals, sieges}
)

// some gives each seed its own mix, so that some starve a view that others keep fresh.
func (w *world) some(most int) int { return 1 + w.random.IntN(most) }

// byOracle makes a move of something that the oracle does or suffers while it is awake.
func (w *world) byOracle(act func()) func(*adapter) {
	return func(*adapter) {
		if !w.oracle.asleep() {
			act()
		}
	}
}

func (w *world) catchUpSome(a *adapter) {
	a.catchUp(w.some(8), func() bool { return w.oneIn(3) })
}

func setUpRaces(w *world) {
	// The pool is larger than the grants need, since a class can grow under them.
	w.site = site{capacity: size{64, 800, 2560}, classes: []string{"a", "b"}, settle: usualSettle}
	for _, class := range w.classes {
		w.editClass(class)
	}
}

func (w *world) editClass(name string) {
	gib := 1 + w.some(7)
	w.putClass(name, size{gib, 1, 10 * gib})
}

func raceMoves(w *world) []move {
	o := w.oracle
	return []move{
		{200, "", func(*adapter) { w.pass(w.between(0, time.Second)) }},
		{100 + w.some(400), "", func(*adapter) {
			if name, ok := pick(w, w.names()); ok {
				w.work(name)
			}
		}},
		{w.some(200), "", w.byOracle(o.advanceWatch)},
		{10 + w.some(150), "", w.byOracle(o.readHost)},
		{50, "", w.catchUpSome},
		{20 + w.some(30), "", func(a *adapter) { a.grow(oneOf(w, w.classes...)) }},
		{w.some(40), "", (*adapter).shrink},
		{5 + w.some(20), "bootstraps", w.byOracle(o.bootstrap)},
		{w.some(5), "broken watches", func(*adapter) { o.watches = nil }},
		{w.some(2), "class edits", func(*adapter) { w.editClass(oneOf(w, w.classes...)) }},
		{w.some(3), "adapter restarts", (*adapter).restart},
		{w.some(20), "", func(*adapter) {
			if name, ok := pick(w, w.names()); ok {
				w.forceOut(name)
			}
		}},
		{w.some(3), "oracle restarts", w.byOracle(func() { oneOf(w, o.loseStore, o.jumpClock, o.restart, o.restart)() })},
	}
}

// spareClass is one that only holds use, since Omni deletes no class that a set has.
const spareClass = "spare"

func setUpUpsets(w *world) {
	setUpRaces(w)
	w.editClass(spareClass)
	w.settle = oneOf(w, 0, time.Second, 5*time.Second, usualSettle)
}

func upsetMoves(w *world) []move {
	o := w.oracle
	ttl := func() time.Duration { return w.between(time.Second, 3*time.Minute) }
	return append(raceMoves(w), []move{
		{30, "", func(a *adapter) { w.takeHold(a.name, oneOf(w, spareClass, spareClass, w.classes[0]), ttl()) }},
		{8, "", func(*adapter) { w.renewHold(ttl()) }},
		{3, "", func(*adapter) { w.releaseHold() }},
		{2, "deleted classes", func(*adapter) { w.omni.destroy(omni.MachineClassType, spareClass) }},
		{3, "class edits", func(*adapter) { w.editClass(spareClass) }},
		{1, "renamed hosts", w.byOracle(o.renameHost)},
		{2, "", w.byOracle(o.backUp)},
		{1, "restored stores", w.byOracle(o.restore)},
		{1, "", w.byOracle(func() {
			if w.oneIn(3) {
				w.count("suspends")
				o.suspend()
			}
		})},
	}...)
}

func setUpTurns(w *world) {
	w.site = site{
		// Each resource is the scarce one for some seeds.
		capacity: size{oneOf(w, 80, 128), oneOf(w, 48, 80), oneOf(w, 800, 1600)},
		classes:  []string{"general", "highmem", "compute", "storage"},
		settle:   oneOf(w, time.Second, usualSettle),
		leftover: oneOf(w, 0, 0, 0, 30*time.Minute),
	}
	w.putClass("general", size{4, 2, 40})
	w.putClass("highmem", size{16, 2, 20})
	w.putClass("compute", size{4, 8, 20})
	w.putClass("storage", size{4, 2, 120})
	w.drawTerms()
}

func turnMoves(w *world) []move {
	o := w.oracle
	ttl := func() time.Duration {
		return oneOf(w, w.between(time.Minute, 2*lead), w.between(time.Minute, 2*lead), 6*time.Hour)
	}
	return append(turnFaults(w), []move{
		{260, "", func(*adapter) { w.pass(w.between(0, heartbeat)) }},
		{100, "", func(*adapter) {
			for _, name := range w.names() {
				if w.oneIn(2) {
					w.work(name)
				}
			}
		}},
		{70, "", w.byOracle(func() {
			o.followOmni()
			w.checkDebtsSuffice()
		})},
		{20, "", w.byOracle(o.advanceWatch)},
		{140, "", w.byOracle(o.readHost)},
		{80, "", w.catchUpSome},
		{30, "", (*adapter).hearOracle},
		{100, "", func(a *adapter) { w.schedule(a.home) }},
		{6, "", func(a *adapter) { a.home.budgetSpent = w.oneIn(3) }},
		{80 + w.some(60), "", func(a *adapter) { a.grow(oneOf(w, w.terms[a.name].at(time.Now()).class, oneOf(w, w.classes...))) }},
		{w.some(12), "", (*adapter).shrink},
		{10 + w.some(60), "", func(a *adapter) { w.takeHold(a.name, oneOf(w, w.classes...), ttl()) }},
		{w.some(15), "", func(*adapter) { w.renewHold(ttl()) }},
		{w.some(5), "", func(*adapter) { w.releaseHold() }},
		{4, "", func(a *adapter) { a.backup, a.orphans = a.home.clone(), nil }},
		{30, "", (*adapter).mendKubeconfig},
	}...)
}

// turnFaults opens gaps in every view, and restores things.
func turnFaults(w *world) []move {
	o := w.oracle
	return []move{
		{w.some(8), "gaps of an adapter in Omni", (*adapter).loseOmni},
		{w.some(8), "gaps in Kubernetes", func(a *adapter) { a.kubeGap = w.newGap() }},
		{w.some(12), "gaps in the oracle", func(a *adapter) {
			a.oracleGap = w.newGap()
			a.breakStream()
		}},
		{w.some(2), "gaps of the oracle in Omni", w.byOracle(o.loseOmni)},
		{w.some(2), "gaps in the host", func(*adapter) { o.hostGap = w.newGap() }},
		{w.some(2), "oracle restarts", w.byOracle(o.restart)},
		{w.some(3), "adapter restarts", (*adapter).restartInDrain},
		{w.some(2) - 1, "suspends", w.byOracle(o.suspend)},
		{w.some(3), "", (*adapter).restoreInPlace},
		{1, "", func(a *adapter) { oneOf(w, a.startOnCopy, a.startOnAnotherCluster)() }},
	}
}

// crowdsShift is when the shift of crowds starts. That leaves two minutes to borrow before its notice.
const crowdsShift = lead + 2*time.Minute

func setUpCrowds(w *world) {
	w.site = site{capacity: size{64, 80, 1600}, classes: []string{"small", "medium", "large"}, settle: time.Second}
	w.putClass("small", size{2, 1, 10})
	w.putClass("medium", size{6, 2, 30})
	w.putClass("large", size{16, 4, 80})
	// Only one cluster has a shift, so that all of the others can borrow until its notice.
	w.terms = map[string]terms{}
	creditor := oneOf(w, clusterNames...)
	for _, name := range clusterNames {
		usual := guarantee{"small", w.some(2)}
		t := terms{usual: usual, inShift: usual, from: crowdsShift, to: 12 * time.Hour}
		if name == creditor {
			t.inShift.count = 12 + w.some(16)
		}
		w.terms[name] = t
	}
}

func crowdMoves(w *world) []move {
	o := w.oracle
	return []move{
		{10, "", func(*adapter) { w.pass(w.between(0, 2*time.Second)) }},
		{10, "", func(*adapter) {
			for _, name := range w.names() {
				w.work(name)
			}
		}},
		{10, "", w.byOracle(o.followOmni)},
		{20, "", w.byOracle(o.readHost)},
		{10, "", w.catchUpSome},
		{5, "", func(a *adapter) { a.grow(oneOf(w, w.classes...)) }},
		{w.some(8), "", func(a *adapter) { w.takeHold(a.name, "large", 6*time.Hour) }},
		// For some seeds no drain can start before the shift, so the oracle's whole choice of payers is there to be judged.
		{w.some(2) - 1, "gaps in Kubernetes", func(a *adapter) { a.kubeGap = gap{midnight.Add(crowdsShift + time.Minute)} }},
	}
}
