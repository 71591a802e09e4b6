package ledger

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Class says how many machines of the named class fit for a cluster.
// With no cluster, no guarantee is the asker's. The error is a *Refusal.
func (l *Ledger) Class(name, cluster string, now time.Time) (Fit, error) {
	class, ok := l.classes[name]
	if ok {
		return l.fitClass(class, cluster, now), nil
	}
	if l.cfg.Omni {
		// Omni may well have it, and "not found" would be taken as final.
		if f := l.omniFreshness(now); f.Stale && !l.omni.read {
			refusal := Refuse(CodeStale, "class %.80q is not known yet: %s", name, f.Reason)
			refusal.Fit = &Fit{Class: name, LimitedBy: LimitStale, FitsBy: map[Limit]int{LimitStale: 0}, Reason: f.Reason}
			return Fit{}, refusal
		}
	}
	if len(l.classes) == 0 {
		return Fit{}, Refuse(CodeNotFound, "there is no class %.80q, nor any other: create one in Omni, or list a file under classFiles", name)
	}
	return Fit{}, Refuse(CodeNotFound, "there is no class %.80q: use one of %s", name, listed(slices.Sorted(maps.Keys(l.classes))))
}

// Shape says how many VMs of a shape fit on a host. The host's name may be
// empty if there is only one. The error is a *Refusal.
func (l *Ledger) Shape(hostName string, shape Shape, cluster string, now time.Time) (Fit, error) {
	if hostName == "" && len(l.hostNames) == 1 {
		hostName = l.hostNames[0]
	}
	h := l.hosts[hostName]
	switch {
	case hostName == "":
		return Fit{}, Refuse(CodeInvalid, "host is missing: name one of %s", listed(l.hostNames))
	case h == nil:
		return Fit{}, Refuse(CodeNotFound, "there is no host %.80q: use one of %s", hostName, listed(l.hostNames))
	case shape.CPUs < 1 || shape.Memory < 1:
		return Fit{}, Refuse(CodeInvalid, "a shape needs cpus and memory above 0: give both")
	case shape.MinMemory < 0 || slices.ContainsFunc(shape.Disks, func(d Disk) bool { return d.Size < 1 }):
		return Fit{}, Refuse(CodeInvalid, "a disk or minimum memory needs a size above 0: give one, or leave it out")
	}
	return l.fitOnHost(Fit{}, h, shape, cluster, now), nil
}

// fitClass is the one path behind queries, dry runs and grants.
func (l *Ledger) fitClass(class Class, cluster string, now time.Time) Fit {
	fit := Fit{Class: class.Name, ReadyMade: class.ReadyMade, Shape: class.Shape, Warnings: class.Warnings}
	h := l.byProvider[class.ProviderID]
	if h != nil {
		fit.Host = h.cfg.Name
	}
	switch {
	case class.Problem != "":
		return fit.bounded(limited{LimitClass, none("%s", class.Problem)})
	case class.ReadyMade && !l.cfg.Omni:
		return fit.bounded(limited{LimitMachines, none("the class picks machines by label, which only Omni knows: configure omni")})
	case class.ReadyMade:
		var machines bound
		machines, fit.Shape = l.readyMadeBound(class.Name, cluster)
		return fit.bounded(append(l.frozen("", cluster, now), limited{LimitMachines, machines})...).asOf(l.freshness(nil, now))
	case h == nil:
		return fit.bounded(limited{LimitProvider, none("the class belongs to provider %q, which no host has: "+
			"set it as a host's providerID if it builds VMs there", class.ProviderID)})
	}
	if problem := h.interfacesProblem(class.Interfaces); problem != "" {
		fit.Shape = h.resolve(class.Shape)
		return fit.bounded(limited{LimitClass, none("%s", problem)}).asOf(l.freshness(h, now))
	}
	return l.fitOnHost(fit, h, class.Shape, cluster, now)
}

func (l *Ledger) fitOnHost(fit Fit, h *host, shape Shape, cluster string, now time.Time) Fit {
	fit.Host, fit.Shape = h.cfg.Name, h.resolve(shape)
	limits := l.frozen(h.cfg.Name, cluster, now)
	if l.providerOffline(h) {
		limits = append(limits, limited{LimitProvider, none("%s", OfflineProvider(h.cfg.ProviderID))})
	}
	if h.read {
		limits = append(limits, h.limits(h.total, fit.Shape)...)
		if share, inForce := l.shareBound(l.horizon(now), h, l.chargedAt(h), fit.Shape, cluster); inForce {
			limits = append(limits, limited{LimitShare, share})
		}
		fit = l.fitBesideOwnHolds(fit.bounded(limits...), h, cluster, now)
		fit.TooLarge = fit.Fits == 0 && h.everFits(shape).fits == 0
	}
	return fit.asOf(l.freshness(h, now))
}

func (l *Ledger) providerOffline(h *host) bool {
	connected, known := l.omni.view.Providers[h.cfg.ProviderID]
	return known && !connected
}

// everFits is what the host's memory and cores would allow if it were empty.
func (h *host) everFits(shape Shape) bound {
	return least(h.providerSizeGate(shape), h.budgetBound(tally{}, shape), h.cpuBound(tally{}, shape))
}

// limited is the bound of one Limit.
type limited struct {
	limit Limit
	bound
}

// limits returns what the host's resources allow on top of t.
func (h *host) limits(t tally, shape Shape) []limited {
	limits := []limited{{LimitMemory, h.memoryBound(t, shape)}, {LimitCPU, h.cpuBound(t, shape)}}
	if len(shape.Disks) > 0 {
		limits = append(limits, limited{LimitDisk, h.diskBound(t, shape)})
	}
	return limits
}

// bounded sets the count to that of the least limit, and of equals the first.
func (f Fit) bounded(limits ...limited) Fit {
	f.FitsBy = make(map[Limit]int, len(limits))
	tightest := limits[0]
	for _, next := range limits {
		f.FitsBy[next.limit] = next.fits
		if next.fits < tightest.fits {
			tightest = next
		}
	}
	f.Fits, f.LimitedBy, f.Reason = tightest.fits, tightest.limit, tightest.reason()
	return f
}

// asOf dates the answer, and voids it if its views are stale.
func (f Fit) asOf(fresh Freshness) Fit {
	f.AsOf = fresh.AsOf
	if !fresh.Stale {
		return f
	}
	if fresh.AsOf.IsZero() {
		f.FitsBy = map[Limit]int{}
	} else {
		f.LastKnownFits = new(f.Fits)
	}
	f.FitsBy[LimitStale] = 0
	f.Fits, f.LimitedBy, f.Reason = 0, LimitStale, fresh.Reason
	return f
}

// listed joins names for a message, and cuts a long list short.
func listed(names []string) string {
	const most = 50
	if len(names) == 0 {
		return "(none)"
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
