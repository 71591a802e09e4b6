package faults

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing/synctest"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"k8s.io/client-go/kubernetes"

	shared "github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/userfile"
)

const (
	joinTimeout = 2 * time.Minute
	// mostLag bounds an adapter's watches. The oracle's have no bound.
	mostLag = 20 * time.Second
)

// adapter is the real fleet of one cluster, under a model of its autoscaler.
type adapter struct {
	world *world
	name  string
	// home is the cluster's own Kubernetes, and kube the one that the adapter's kubeconfig leads to.
	home, kube *kube
	// backup is an earlier copy of home, and mistakeNoticed is when a wrong kubeconfig will be put right.
	backup         *kube
	mistakeNoticed time.Time
	// orphans are the machines that the autoscaler has no record of.
	orphans []string
	workload

	omniGap, oracleGap, kubeGap gap
	watches                     map[resource.Type]*cursor
	stream                      *stream
	// owed has the machines of the oracle's last fresh word, and lastOwed when each was last in one.
	owed     map[string]bool
	lastOwed map[string]time.Time
	// owesInVain says that this word also had a debt which the cluster is not to pay.
	owesInVain bool

	cluster *shared.Cluster
	life    context.Context
	kill    context.CancelFunc
	running sync.WaitGroup
}

func (a *adapter) stop() {
	if a.kill != nil {
		a.kill()
		a.running.Wait()
	}
}

func (a *adapter) restart() { a.restartOn(a.home) }

func (a *adapter) restartOn(k *kube) {
	w := a.world
	w.log("the adapter of %s starts", a.name)
	a.stop()
	w.sleep(w.latency(a.name))
	a.kube, a.watches, a.stream, a.lastOwed = k, map[resource.Type]*cursor{}, nil, map[string]time.Time{}
	a.life, a.kill = context.WithCancel(context.Background())
	conn := omniconn.Over(state.WrapCore(session{world: w, adapter: a, life: a.life}))
	process, err := shared.New(shared.Options{
		Owner: "simulation", Log: slog.New(slog.DiscardHandler),
		Dial:     func() (*omniconn.Conn, error) { return conn, a.reach(a.life, "Omni", &a.omniGap, errAway) },
		Timeouts: w.timeouts(),
	})
	if err != nil {
		panic(err)
	}
	var client kubernetes.Interface
	if w.takesTurns() {
		client = kubeClient{adapter: a}
	}
	a.cluster = process.AddCluster(shared.Access{Name: a.name, Oracle: oracleClient{adapter: a}, Kube: client})
	a.running.Go(func() { process.Run(a.life) })
	if w.takesTurns() {
		a.running.Go(a.handOver)
	}
	synctest.Wait()
}

func (w *world) timeouts() shared.Timeouts {
	timeouts := shared.Timeouts{Join: userfile.Duration(joinTimeout), GiveUp: userfile.Duration(time.Minute), Leftover: userfile.Duration(w.leftover)}
	if w.hasEveryReason() {
		timeouts.Handover = userfile.Duration(handoverTime)
	}
	return timeouts
}

// reach takes as long as a call does, and returns lost if that ends within a gap.
func (a *adapter) reach(ctx context.Context, whom string, g *gap, lost error) error {
	w := a.world
	w.publish()
	if err := wait(ctx, w.latency(a.name+whom)); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if g.lasts() {
		return lost
	}
	return nil
}

func wait(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// catchUp lets through some events, on the watches for which chosen is true.
func (a *adapter) catchUp(events int, chosen func() bool) {
	for _, typ := range sortedKeys(a.watches) {
		if chosen() {
			a.watches[typ].advance(events)
		}
	}
}

func (a *adapter) loseOmni() {
	a.omniGap = a.world.newGap()
	watch := a.watches[omni.MachineSetType]
	clear(a.watches)
	if watch != nil {
		watch.see(state.Event{Type: state.Errored, Error: errAway})
	}
}

func (a *adapter) grow(class string) {
	a.addMachines(class, a.world.some(3), a.world.step)
}

// addMachines makes their names from a seed, which must be new.
func (a *adapter) addMachines(class string, count, seed int) {
	w := a.world
	names := make([]string, count)
	for i := range names {
		names[i] = a.cluster.Names.FromSeed("workers", fmt.Sprint(seed, i))
	}
	created, _ := a.cluster.Creator.Create(a.life, fleet.Spec{Group: "workers", Class: class}, names...)
	for _, m := range created {
		w.count("machines", m, class)
	}
	for _, name := range names {
		if m := w.machines[name]; m != nil {
			m.writing = false
		}
	}
	if a.life.Err() != nil {
		a.restart()
	}
}

// shrink removes a node by name, or gives up on a machine as one without a node, rightly or not.
func (a *adapter) shrink() {
	w := a.world
	machine, ok := pick(w, a.cluster.Machines.List())
	m := w.machines[machine.Name]
	switch {
	case w.oneIn(10):
		_ = a.cluster.Remover.Remove(a.life, a.name+"-static", "")
	case !ok || m == nil:
	case w.oneIn(2):
		m.named = true
		_ = a.cluster.Remover.Remove(a.life, machine.Name, "")
		m.named = false
	default:
		// An autoscaler shows its nodes before it acts.
		if !m.joined.IsZero() {
			a.cluster.Machines.OfNode(nodeName(machine.Name), a.cluster.Names.ProviderID(machine.Name))
		}
		_ = a.cluster.Remover.Cancel(a.life, machine.Name, "")
	}
}

func (a *adapter) noteOrphans() { a.cluster.Orphans.Set(a.orphans) }
