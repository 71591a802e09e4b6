package faults

import "time"

// These stories have every reason to owe. Their clusters run pods that never finish, so only a debt shrinks them.
var (
	// squeezes is about the host: outsiders that pass or stay, a raised ARC floor, and claims for memory.
	squeezes = story{"squeezes", 2500, setUpSqueezes, squeezeMoves, []string{
		"evictions for host", "passing shortages", "outsiders that stay", "met claims for memory", "VMs started on a claim", "oracle restarts",
	}}
	// rivals is about the clusters: priorities, lending, night limits, and claims for machines.
	rivals = story{"rivals", 2500, setUpRivals, rivalMoves, []string{
		"evictions for guarantee", "evictions for limit", "evictions for priority", "met claims for machines", "lapses of demand", "oracle restarts",
	}}
	// sieges has one debt and no other news: demand holds still on a full host, and a large VM moves in.
	sieges = story{"sieges", 900, setUpSieges, siegeMoves, []string{"evictions for host", "restarts during evictions"}}
)

func setUpRivals(w *world) {
	w.site = site{
		capacity: size{96, oneOf(w, 40, 80, 80), oneOf(w, 640, 1600, 1600)},
		classes:  []string{"general", "highmem", "compute"},
		settle:   oneOf(w, time.Second, usualSettle),
		terms:    map[string]terms{}, manners: map[string]manners{},
	}
	w.putClass("general", size{6, 2, 60})
	w.putClass("highmem", size{12, 2, 20})
	w.putClass("compute", size{8, 6, 20})
	w.pressures = pressures{
		lastTrue: map[cause]time.Time{}, overLimitSince: map[string]time.Time{}, spells: map[string]*spell{}, evictions: map[string]eviction{},
	}
	priorities := oneOf(w, []int{0, 1, 2}, []int{0, 0, 1}, []int{0, 1, 1})
	for i, place := range w.random.Perm(len(clusterNames)) {
		w.drawManners(clusterNames[i], priorities[place])
	}
}

// drawManners gives a cluster a shift. If it has a night limit, that shift is its day, and ends within the story.
func (w *world) drawManners(cluster string, priority int) {
	m := manners{class: oneOf(w, w.classes...), reclaim: w.drawReclaim(), priority: priority, lends: w.oneIn(2)}
	usual := w.random.IntN(3)
	t := terms{usual: guarantee{m.class, usual}, inShift: guarantee{m.class, usual + w.some(3)}}
	t.from = w.between(lead+2*time.Minute, 16*time.Minute)
	t.to = oneOf(w, t.from+w.between(3*time.Minute, 8*time.Minute), allDay)
	if w.oneIn(3) {
		m.nightLimit = max(1, usual+w.random.IntN(2))
		t.from, t.to = 0, w.between(4*time.Minute, 16*time.Minute)
	}
	w.manners[cluster], w.terms[cluster] = m, t
}

func (w *world) drawReclaim() []string {
	var some []string
	for _, reason := range everyReason {
		if !w.oneIn(3) {
			some = append(some, reason)
		}
	}
	all := []string{"all"}
	return oneOf(w, nil, []string{"true"}, some, some, all, all, all, all)
}

func setUpSqueezes(w *world) {
	setUpRivals(w)
	if w.oneIn(2) {
		from := w.between(lead+2*time.Minute, 20*time.Minute)
		w.floorShift = floorShift{4 * w.some(5), from, oneOf(w, from+w.between(3*time.Minute, 8*time.Minute), allDay)}
	}
}

func setUpSieges(w *world) {
	setUpRivals(w)
	for _, cluster := range clusterNames {
		class := w.manners[cluster].class
		w.manners[cluster], w.terms[cluster] = manners{class: class, reclaim: []string{"all"}}, steadyTerms(class, 1)
	}
}

func siegeMoves(w *world) []move {
	for _, a := range w.adapters {
		// Each takes a third of the memory. Its nodes have some room to spare, so that an evicted pod can move.
		machines := w.capacity[memory] / len(clusterNames) / w.machineOf(a.name)[memory]
		a.scaleTo(machines*podsPerNode - w.some(podsPerNode-1))
	}
	moveIn := func(*adapter) {
		if len(w.outsiders) == 0 && sinceMidnight() > 2*time.Minute {
			w.startOutsider(mostOutside, w.oneIn(2), allDay)
		}
	}
	return append(steadyMoves(w), move{50, "", moveIn}, move{200, "", w.restartInEvictions})
}

func squeezeMoves(w *world) []move {
	return append(everydayMoves(w), []move{
		{2 + w.some(4), "", func(*adapter) { w.visitBriefly() }},
		{w.some(2), "", func(*adapter) { w.moveIn() }},
		{w.some(2), "", w.byOracle(w.claimMemory)},
		{8, "", func(*adapter) { w.startClaimedVM() }},
	}...)
}

func rivalMoves(w *world) []move {
	return append(everydayMoves(w), []move{
		{w.some(4), "", (*adapter).rescale},
		{w.some(2), "", func(a *adapter) { w.claimMachines(a.name) }},
		{w.some(2), "", func(a *adapter) { a.stall = gap{time.Now().Add(w.between(time.Minute, 2*demandLife))} }},
	}...)
}

// everydayMoves gives each cluster its first pods. It returns the moves of a site whose demand changes.
func everydayMoves(w *world) []move {
	for _, a := range w.adapters {
		a.rescale()
		if w.manners[a.name].priority > 0 {
			// The lowest priority gets time to borrow.
			a.stall = gap{time.Now().Add(w.between(0, 4*time.Minute))}
		}
	}
	return append(steadyMoves(w), []move{
		{w.some(3), "", (*adapter).rescale},
		{w.some(6), "", func(a *adapter) { a.addMachines(oneOf(w, w.classes...), 1, w.newNumber()) }},
		{w.some(30), "", (*adapter).scaleDownInNotice},
		{w.some(16), "", func(a *adapter) {
			w.takeHold(a.name, oneOf(w, w.classes...), w.between(time.Minute, 2*lead))
		}},
		{1, "", w.byOracle(w.endClaim)},
	}...)
}

// steadyMoves let every part do its work, or fail. They ask for nothing new.
func steadyMoves(w *world) []move {
	o := w.oracle
	return append(gapsAndRestarts(w), []move{
		{500, "", func(*adapter) { w.pass(w.between(0, heartbeat)) }},
		{200, "", func(*adapter) {
			for _, name := range w.names() {
				if !w.oneIn(3) {
					w.work(name)
				}
			}
		}},
		{200, "", w.byOracle(o.followOmni)},
		{30, "", w.byOracle(o.advanceWatch)},
		{400, "", w.byOracle(o.readHost)},
		{80, "", w.byOracle(o.upkeepClaims)},
		{150, "", w.catchUpSome},
		{400, "", (*adapter).autoscale},
	}...)
}

func gapsAndRestarts(w *world) []move {
	o := w.oracle
	return []move{
		{w.some(4), "gaps of an adapter in Omni", (*adapter).loseOmni},
		{w.some(4), "gaps in Kubernetes", func(a *adapter) { a.kubeGap = w.newGap() }},
		{w.some(6), "gaps in the oracle", func(a *adapter) {
			a.oracleGap = w.newGap()
			a.breakStream()
		}},
		{w.some(2), "gaps of the oracle in Omni", w.byOracle(o.loseOmni)},
		{w.some(2), "gaps in the host", func(*adapter) { o.hostGap = w.newGap() }},
		{w.some(4), "oracle restarts", w.byOracle(o.restart)},
		{w.some(4), "adapter restarts", (*adapter).restart},
		{w.some(120), "", w.restartInEvictions},
	}
}

// restartInEvictions picks the worst moment, since a drain that is called off now has evicted in vain.
func (w *world) restartInEvictions(a *adapter) {
	if a.isEvicting() {
		w.count("restarts during evictions")
		oneOf(w, w.oracle.restart, a.restart, w.restartAll)()
	}
}

// restartAll is a restart of the one box on which the oracle and the adapters run.
func (w *world) restartAll() {
	w.oracle.restart()
	for _, a := range w.adapters {
		a.restart()
	}
}
