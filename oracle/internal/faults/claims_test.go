package faults

import (
	"fmt"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// claim is the truth about one that the oracle has accepted. It has either cluster and count, or gib.
type claim struct {
	cluster           string
	count, gib        int
	made, from, until time.Time
	// met is when the oracle said so, and started says that the VM for which it was made has been started.
	met     time.Time
	started bool
	// stored is the oracle's own record, which outlasts a restart.
	stored model.Claim
	// dropped says that the oracle has dealt with its end.
	dropped bool
}

func (c *claim) standsAt(moment time.Time) bool {
	return !moment.Before(c.from) && moment.Before(c.until)
}

func (c *claim) isMet() bool { return !c.met.IsZero() }

// claimed is how many machines a cluster has claimed for a moment, in the claims that were made by some time.
func (w *world) claimed(cluster string, moment, madeBy time.Time) (count int) {
	for _, c := range w.claims {
		if c.cluster == cluster && c.standsAt(moment) && !c.made.After(madeBy) {
			count = max(count, c.count)
		}
	}
	return count
}

// unmetClaims is the memory that the host's claims still wait for at a moment.
func (w *world) unmetClaims(moment time.Time) (total size) {
	for _, c := range w.claims {
		if c.standsAt(moment) && !c.isMet() {
			total[memory] += c.gib
		}
	}
	return total
}

// keptForClaims is the memory that the met claims hold at a moment.
// It is a range, since no oracle can tell a claim's VM from another outsider that comes or goes.
func (w *world) keptForClaims(moment time.Time) (least, most size) {
	for _, c := range w.claims {
		if !c.standsAt(moment) || !c.isMet() {
			continue
		}
		lastSure := c.met.Add(-maxAge)
		couldBeItsVM := func(o outsider) bool { return o.from.After(lastSure) || o.isApp && o.until.After(lastSure) }
		hidesItsVM := func(o outsider) bool { return !o.runs() && o.until.After(lastSure) }
		sharesTheHost := func(other *claim) bool {
			return other != c && other.gib > 0 && other.isMet() && other.until.After(c.met)
		}
		if !slices.ContainsFunc(w.outsiders, couldBeItsVM) {
			least[memory] += c.gib
		}
		if !c.started || slices.ContainsFunc(w.outsiders, hidesItsVM) || slices.ContainsFunc(w.claims, sharesTheHost) {
			most[memory] += c.gib
		}
	}
	return least, most
}

func (w *world) claimMemory() {
	gib := 4 * w.some(5)
	w.makeClaim(&claim{gib: gib, stored: model.Claim{Memory: inBytes(gib)}})
}

func (w *world) claimMachines(cluster string) {
	count := w.some(w.capacity.holds(w.machineOf(cluster)) * 2 / 3)
	w.makeClaim(&claim{cluster: cluster, count: count, stored: model.Claim{Cluster: cluster, Class: w.manners[cluster].class, Count: count}})
}

func (w *world) makeClaim(c *claim) {
	o, now := w.oracle, time.Now()
	c.made, c.from = now, now.Add(oneOf(w, 0, 0, w.between(0, lead+time.Minute)))
	c.until = c.from.Add(oneOf(w, w.between(4*time.Minute, 10*time.Minute), allDay))
	c.stored.ID, c.stored.From, c.stored.Until, c.stored.CreatedAt = fmt.Sprint("claim-", w.step), c.from, c.until, now
	o.expire()
	status, err := o.ledger.QuoteClaim(c.stored, o.now())
	if err != nil {
		w.count("refused claims")
		return
	}
	w.log("a claim is made for %d GiB or %d machines of %q", c.gib, c.count, c.cluster)
	// The oracle says so if the claim can start only later.
	c.stored, c.from = status.Claim, status.From
	w.claims, w.news = append(w.claims, c), append(w.news, now)
	o.loadClaims()
}

func (w *world) endClaim() {
	if c, ok := pick(w, w.claims); ok && time.Now().Before(c.until) {
		w.count("ended claims")
		c.until = time.Now()
		w.oracle.dropClaim(c)
	}
}

// dropClaim does what the service does when a claim ends.
func (o *oracle) dropClaim(ended *claim) {
	ended.dropped = true
	for _, stored := range o.ledger.WithoutShareOf([]model.Claim{ended.stored}, o.now()) {
		o.world.claimOf(stored).stored = stored
	}
	o.loadClaims()
}

func (w *world) claimOf(stored model.Claim) *claim {
	return w.claims[slices.IndexFunc(w.claims, func(c *claim) bool { return c.stored.ID == stored.ID })]
}

// startClaimedVM does what a person does who has waited for a claim to be met.
func (w *world) startClaimedVM() {
	if c, ok := pick(w, w.claims); ok && c.gib > 0 && c.isMet() && !c.started && c.standsAt(time.Now()) {
		if c.started = w.startOutsider(c.gib, false, time.Until(c.until)); c.started {
			w.count("VMs started on a claim")
		}
	}
}

func (o *oracle) loadClaims() {
	var standing []model.Claim
	for _, c := range o.world.claims {
		if time.Now().Before(c.until) {
			standing = append(standing, c.stored)
		}
	}
	o.ledger.SetClaims(standing, o.now())
}

// upkeepClaims does what the service's upkeep does.
func (o *oracle) upkeepClaims() {
	w := o.world
	o.expire()
	for _, c := range w.claims {
		if !c.dropped && !time.Now().Before(c.until) {
			o.dropClaim(c)
		}
	}
	newlyMet := o.ledger.NewlyMet(o.now())
	for _, stored := range newlyMet {
		c := w.claimOf(stored)
		if c.gib > 0 {
			w.count("met claims for memory", c.gib)
			w.judgeMet(c)
		} else {
			w.count("met claims for machines", c.cluster)
		}
		c.stored, c.met = stored, time.Now()
	}
	if len(newlyMet) > 0 {
		o.loadClaims()
	}
}

// judgeMet wants a claim's memory to be there, beside every guarantee that is in force or starts within the lead.
func (w *world) judgeMet(c *claim) {
	if left := w.capacity.minus(w.committed()).minus(w.surelyTaken(time.Now())); left[memory] < c.gib {
		w.fail("a claim for %d GiB is called met, and (%s) is left", c.gib, left)
	}
	for _, moment := range w.momentsAhead() {
		left := w.capacity.minus(w.surelyTaken(moment))
		for _, cluster := range clusterNames {
			left = left.minus(w.useAt(cluster, moment).atLeast(w.neverLent(cluster, moment)))
		}
		if c.standsAt(moment) && left[memory] < c.gib {
			w.fail("a claim for %d GiB takes guaranteed room: at %s, the guarantees leave (%s)", c.gib, moment.Sub(midnight), left)
		}
	}
}

// surelyTaken is the memory outside machines and holds at a moment, of which the oracle must know.
func (w *world) surelyTaken(moment time.Time) size {
	taken, _ := w.keptForClaims(moment)
	return taken.plus(size{memory: w.lastShown().byHand + w.floorShift.riseAt(moment)})
}
