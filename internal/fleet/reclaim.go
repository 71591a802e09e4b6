package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/omniconn"
)

// Reclaimer is an adapter's part in giving back the machines that its cluster owes.
type Reclaimer interface {
	// Protects says why the adapter will not give up a machine, or is empty.
	// It returns ErrLeaving for one whose removal cannot be stopped any more.
	Protects(ctx context.Context, m Machine) (string, error)
	// Evict drains a machine through the eviction API and removes it. It stops when ctx ends, and may be
	// called again. It leaves the node cordoned whatever happens, so that no pod lands there in a pause.
	Evict(ctx context.Context, m Machine) error
	// Tidy undoes what Evict did to the machines that are neither Removing nor HandingOver.
	Tidy(ctx context.Context) error
}

// ErrLeaving is what Reclaimer.Protects returns for a machine that is going anyway.
var ErrLeaving = errors.New("it is leaving")

// ErrStays is wrapped by an error of Reclaimer.Evict that another try would not change.
var ErrStays = errors.New("it stays")

// ReclaimWith must be called before Run. Without it, nothing is removed for another cluster.
func (c *Cluster) ReclaimWith(r Reclaimer) { c.reclaimer = r }

// debt is what the oracle says of one machine. All is false while it cannot say.
type debt struct {
	owed bool
	// due says that it has been owed for longer than a moment's double charge lasts.
	due bool
	// lapsed says that it has not been owed for a while. A shorter break only pauses a drain.
	lapsed bool
}

func owedCondition(m Machine) string { return "owed " + m.Name }

// debts reads the oracle's last word. Without reclaim, nothing is owed.
func (u *upkeep) debts(machines []Machine) map[string]debt {
	share, owed := u.share(), map[string]bool{}
	owedOn := map[string]string{}
	for _, d := range share.GetDebts() {
		for _, machine := range d.GetMachines() {
			owed[machine.GetSet()], owedOn[machine.GetSet()] = share.GetReclaim(), d.GetHost()
		}
	}
	debts := map[string]debt{}
	for _, m := range machines {
		notOwed := "not owed " + m.Name
		switch {
		case !u.oracleKnows(m.Class, owedOn[m.Name]):
			u.pause(owedCondition(m))
			u.pause(notOwed)
		case owed[m.Name]:
			debts[m.Name] = debt{owed: true, due: u.held(owedCondition(m)) >= u.fleet.waits.Debt}
		default:
			debts[m.Name] = debt{lapsed: u.held(notOwed) >= u.fleet.waits.CallOff}
		}
	}
	return debts
}

// oracleKnows says whether the oracle can tell if a machine is owed. It names no debts on a host whose view
// is stale or whose provider is offline. If neither host nor the class says where the machine is, every host counts.
func (c *Cluster) oracleKnows(class, host string) bool {
	c.room.mu.Lock()
	defer c.room.mu.Unlock()
	capacity, ownFit := c.room.capacity, c.room.classes[class]
	if c.room.away != nil || capacity.GetOmni().GetStale() || ownFit.GetLimitedBy() == "stale" {
		return false
	}
	host = cmp.Or(host, ownFit.GetHost())
	mayHoldIt := func(name string) bool { return name != "" && (name == host || host == "") }
	stale := slices.ContainsFunc(capacity.GetHosts(), func(h *headroomv1.Host) bool {
		return mayHoldIt(h.GetName()) && h.GetFreshness().GetStale()
	})
	offline := slices.ContainsFunc(capacity.GetClasses(), func(fit *headroomv1.Fit) bool {
		_, limited := fit.GetFitsBy()["provider"]
		return mayHoldIt(fit.GetHost()) && limited
	})
	return !stale && !offline
}

// reclaim marks the machines that must stay, so that the oracle asks for others, and evicts those that it asks for.
func (u *upkeep) reclaim(ctx context.Context) error {
	machines := u.Machines()
	debts := u.debts(machines)
	u.steerEvictions(ctx, machines, debts)

	handingOver, needsJudging := map[string]bool{}, false
	for _, m := range machines {
		marked := has(m.Annotations, omniconn.AnnotationKeep)
		_, failed := u.failures[m.Name]
		// A node that an earlier run cordoned stays so, until it is known that its machine stays.
		stays := marked || failed || debts[m.Name].lapsed
		handingOver[m.Name] = u.evictions[m.Name] != nil || !stays
		needsJudging = needsJudging || marked || debts[m.Name].owed
	}
	if err := u.tidy(ctx, machines, handingOver); err != nil {
		return err
	}
	if !needsJudging || !u.lasted("reclaim", u.fleet.waits.DebtCheck) {
		return nil
	}
	if u.reclaimer == nil || u.kube == nil {
		return errors.New("the cluster owes machines, and the adapter cannot drain them: give it a kubeconfig, or inCluster")
	}
	nodes, err := u.readNodes(ctx)
	if err != nil {
		return err
	}
	due, err := u.judge(ctx, machines, nodes, debts)
	for _, m := range due {
		u.evict(ctx, m)
	}
	return err
}

// judge updates the marks, and returns the machines to evict. There are none while another machine
// is leaving that the oracle does not know of yet, since that one may well pay the debt.
func (u *upkeep) judge(ctx context.Context, machines []Machine, nodes nodeState, debts map[string]debt) (due []Machine, err error) {
	var (
		waitFor  string
		draining []string
	)
	owesAny := slices.ContainsFunc(machines, func(m Machine) bool { return debts[m.Name].owed })
	for _, m := range machines {
		if m.Removing || u.evictions[m.Name] != nil {
			draining = append(draining, m.NodeName)
			continue
		}
		why, unknown := u.reclaimer.Protects(ctx, m)
		if unknown != nil {
			err, draining = errors.Join(err, ignoring(unknown, ErrLeaving)), append(draining, m.NodeName)
			if owesAny && !debts[m.Name].owed {
				waitFor = m.Name
			}
			continue
		}
		if !debts[m.Name].owed && !has(m.Annotations, omniconn.AnnotationKeep) {
			continue
		}
		why = cmp.Or(why, m.Pinned, nodes.protects(m.NodeName), u.failures[m.Name].why)
		if why != m.Annotations[omniconn.AnnotationKeep] {
			u.log.InfoContext(ctx, "whether a machine can be handed over has changed", "machine", m.Name, "staysBecause", why)
			err = errors.Join(err, u.annotate(ctx, m.Name, omniconn.AnnotationKeep, why, why != ""))
		} else if why == "" && debts[m.Name].due {
			due = append(due, m)
		}
	}
	if waitFor != "" {
		for _, m := range machines {
			u.restart(owedCondition(m))
		}
		return nil, cmp.Or(err, fmt.Errorf("no machine is handed over until %s has left: if that lasts, see what blocks its drain", waitFor))
	}
	return nodes.inTurn(due, draining), err
}

func ignoring(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}
