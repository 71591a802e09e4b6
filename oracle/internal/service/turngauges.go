package service

import (
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// turnGauges report debts, demand, lent room and claims.
// Their labels hold only clusters, hosts, known classes and fixed words.
type turnGauges struct {
	owedMachines, owedMemory, overdueMachines metric.Float64ObservableGauge
	demand, lentMemory, lentMachines          metric.Float64ObservableGauge
	claims, claimedMemory                     metric.Float64ObservableGauge
}

func newTurnGauges(gauge func(name, unit, description string) metric.Float64ObservableGauge) turnGauges {
	return turnGauges{
		owedMachines:    gauge("headroom.owed.machines", "{machine}", "Machines that a cluster must give back, by reason."),
		owedMemory:      gauge("headroom.owed.memory", "By", "The RAM of the machines that a cluster must give back, by reason."),
		overdueMachines: gauge("headroom.overdue.machines", "{machine}", "The owed machines whose deadline has come."),
		demand:          gauge("headroom.demand.machines", "{machine}", "Machines that a cluster's waiting pods need and cannot get."),
		lentMemory:      gauge("headroom.lent.memory", "By", "The RAM of a cluster's guarantee that others may borrow for now."),
		lentMachines:    gauge("headroom.lent.machines", "{machine}", "The ready-made machines of a cluster's guarantee that others may borrow for now."),
		claims:          gauge("headroom.claims", "{claim}", "Claims that have not ended, by kind and state."),
		claimedMemory:   gauge("headroom.claimed.memory", "By", "The RAM of the claims that name a host."),
	}
}

func (g turnGauges) observe(o metric.Observer, r reading, capacity model.Capacity) {
	isClass := map[string]bool{}
	for _, fit := range capacity.Classes {
		isClass[fit.Class] = true
	}
	for _, share := range r.state.Standings(r.now).All() {
		cluster := attribute.String("cluster", share.Cluster)
		g.observeDebts(o, share, cluster)
		g.observeDemand(o, share.Demand.Demand, isClass, cluster)
		if share.Lend {
			g.observeLent(o, share, cluster)
		}
	}
	g.observeClaims(o, r.state.Claims(r.now))
}

func (g turnGauges) observeDebts(o metric.Observer, share model.Share, cluster attribute.KeyValue) {
	type series struct {
		host   string
		reason model.Reason
	}
	type sum struct {
		machines, overdue int
		memory            model.Bytes
	}
	sums := map[series]sum{}
	// A debt that can arise is reported as 0 until it does.
	for _, host := range share.Hosts {
		sums[series{host.Host, model.ReasonGuarantee}] = sum{}
		for _, reason := range share.Reclaim.Reasons {
			sums[series{host.Host, reason}] = sum{}
		}
	}
	for _, debt := range share.Debts {
		key := series{debt.Host, debt.Reason}
		total := sums[key]
		total.memory += debt.Memory
		for _, machine := range debt.Machines {
			total.machines += machine.Count
			if debt.Overdue {
				total.overdue += machine.Count
			}
		}
		sums[key] = total
	}
	for key, total := range sums {
		labels := metric.WithAttributes(cluster, attribute.String("host", key.host), attribute.String("reason", string(key.reason)))
		o.ObserveFloat64(g.owedMachines, float64(total.machines), labels)
		o.ObserveFloat64(g.owedMemory, float64(total.memory), labels)
		o.ObserveFloat64(g.overdueMachines, float64(total.overdue), labels)
	}
}

// observeDemand counts shapes, and classes that are not known, under the empty class.
func (g turnGauges) observeDemand(o metric.Observer, demand model.Demand, isClass map[string]bool, cluster attribute.KeyValue) {
	byClass := map[string]int{}
	for class, count := range demand.Machines {
		if !isClass[class] {
			class = ""
		}
		byClass[class] += count
	}
	for _, shape := range demand.Shapes {
		byClass[""] += shape.Count
	}
	for class, count := range byClass {
		o.ObserveFloat64(g.demand, float64(count), metric.WithAttributes(cluster, attribute.String("class", class)))
	}
}

func (g turnGauges) observeLent(o metric.Observer, share model.Share, cluster attribute.KeyValue) {
	for _, host := range share.Hosts {
		o.ObserveFloat64(g.lentMemory, float64(host.Lent.Memory), metric.WithAttributes(cluster, attribute.String("host", host.Host)))
	}
	for _, class := range share.ReadyMade {
		o.ObserveFloat64(g.lentMachines, float64(class.Lent), metric.WithAttributes(cluster, attribute.String("class", class.Class)))
	}
}

func (g turnGauges) observeClaims(o metric.Observer, claims []model.Claim) {
	type series struct {
		kind  string
		state ClaimState
	}
	counts := map[series]int{{"cluster", ClaimWaiting}: 0, {"cluster", ClaimMet}: 0, {"host", ClaimWaiting}: 0, {"host", ClaimMet}: 0}
	memory := map[string]model.Bytes{}
	for _, claim := range claims {
		kind := "cluster"
		if claim.IsForHost() {
			kind = "host"
			memory[claim.Host] += claim.Memory
		}
		counts[series{kind, stateOf(claim)}]++
	}
	for key, count := range counts {
		o.ObserveFloat64(g.claims, float64(count), metric.WithAttributes(attribute.String("kind", key.kind), attribute.String("state", string(key.state))))
	}
	for host, size := range memory {
		o.ObserveFloat64(g.claimedMemory, float64(size), metric.WithAttributes(attribute.String("host", host)))
	}
}
