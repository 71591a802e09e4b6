package service

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// gauges report the ledger as it is when metrics are collected.
type gauges struct {
	fits, memory, cpus, disk, arc, arcFloor, age, stale metric.Float64ObservableGauge
}

func registerGauges(meter metric.Meter, s *Service) (metric.Registration, error) {
	var (
		all  []metric.Observable
		errs []error
	)
	gauge := func(name, unit, description string) metric.Float64ObservableGauge {
		g, err := meter.Float64ObservableGauge(name, metric.WithUnit(unit), metric.WithDescription(description))
		all, errs = append(all, g), append(errs, err)
		return g
	}
	g := gauges{
		fits:     gauge("headroom.fits", "{machine}", "How many more machines of a class would be granted."),
		memory:   gauge("headroom.memory", "By", "A host's RAM by budget line; the lines add up to all of it."),
		cpus:     gauge("headroom.vcpus", "{vcpu}", "A host's vCPUs by budget line."),
		disk:     gauge("headroom.disk", "By", "A pool's space by budget line."),
		arc:      gauge("headroom.arc.size", "By", "The measured size of the ZFS cache."),
		arcFloor: gauge("headroom.arc.floor", "By", "The RAM kept for the ZFS cache."),
		age:      gauge("headroom.view.age", "s", "The age of the last view of a source."),
		stale:    gauge("headroom.view.stale", "", "1 while a source's view is too old to grant on, or missing."),
	}
	turns, reminders, nodes := newTurnGauges(gauge), newReminderGauges(gauge), newNodeGauges(gauge)
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		r := s.read()
		capacity := r.capacity("")
		g.observe(o, capacity, r.now)
		turns.observe(o, r, capacity)
		nodes.observe(o, capacity.Hosts)
		reminders.observe(o, s.Credentials(), s.roster.List(), r.now)
		return nil
	}, all...)
}

func (g gauges) observe(o metric.Observer, capacity model.Capacity, now time.Time) {
	for _, fit := range capacity.Classes {
		o.ObserveFloat64(g.fits, float64(fit.Fits), metric.WithAttributes(attribute.String("class", fit.Class), attribute.String("host", fit.Host)))
	}
	if capacity.Omni != nil {
		g.observeView(o, *capacity.Omni, now, attribute.String("source", "omni"))
	}
	for _, b := range capacity.Hosts {
		host := attribute.String("host", b.Host)
		// Released alerts select hosts by this label, so it is the same for every hypervisor.
		g.observeView(o, b.Freshness, now, attribute.String("source", "truenas"), host)
		if b.AsOf.IsZero() {
			continue
		}
		observeMemory(o, g.memory, b.Memory, host)
		observeLines(o, g.cpus, b.CPU.Lines, map[string]int64{}, host)
		observePools(o, g.disk, b.Pools, host)
		o.ObserveFloat64(g.arcFloor, float64(b.Memory.ARCFloor), metric.WithAttributes(host))
		if b.Memory.ARC > 0 {
			o.ObserveFloat64(g.arc, float64(b.Memory.ARC), metric.WithAttributes(host))
		}
	}
}

func (g gauges) observeView(o metric.Observer, f model.Freshness, now time.Time, labels ...attribute.KeyValue) {
	o.ObserveFloat64(g.stale, oneIf(f.Stale), metric.WithAttributes(labels...))
	if !f.AsOf.IsZero() {
		o.ObserveFloat64(g.age, now.Sub(f.AsOf).Seconds(), metric.WithAttributes(labels...))
	}
}

func observeMemory(o metric.Observer, gauge metric.Float64ObservableGauge, memory model.MemoryBudget, labels ...attribute.KeyValue) {
	lines := map[string]model.Bytes{"arc_floor": memory.ARCFloor, "system": memory.SystemReserve + memory.SystemExcess}
	if memory.SetAside > 0 {
		lines["set_aside"] = memory.SetAside
	}
	observeLines(o, gauge, memory.Lines, lines, labels...)
}

func observePools(o metric.Observer, gauge metric.Float64ObservableGauge, pools []model.PoolBudget, labels ...attribute.KeyValue) {
	for _, pool := range pools {
		lines := map[string]model.Bytes{"used": pool.Used, "keep_free": pool.KeepFree}
		observeLines(o, gauge, pool.Lines, lines, append(slices.Clip(labels), attribute.String("pool", pool.Pool))...)
	}
}

// observeLines reports the four common lines along with those in lines.
func observeLines[T ~int64](o metric.Observer, gauge metric.Float64ObservableGauge, common model.Lines[T], lines map[string]T, labels ...attribute.KeyValue) {
	lines["vms"], lines["pending"], lines["held"], lines["free"] = common.VMs, common.Pending, common.Held, common.Free
	for line, amount := range lines {
		o.ObserveFloat64(gauge, float64(amount), metric.WithAttributes(labels...), metric.WithAttributes(attribute.String("line", line)))
	}
}
