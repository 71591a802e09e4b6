package ledger

import (
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// FitClass says how many machines of the named class fit for a cluster. It is the one path behind queries,
// dry runs and grants. With no cluster, no guarantee is the asker's. The error is a *model.Refusal.
func (s *State) FitClass(name, cluster string, now time.Time) (model.Fit, error) {
	class, exists := s.catalog.classes[name]
	if !exists {
		return model.Fit{}, s.refuseUnknownClass(name, now)
	}
	return s.unlessStoreFails(s.fitClass(class, cluster, now)), nil
}

func (s *State) refuseUnknownClass(name string, now time.Time) *model.Refusal {
	switch {
	case s.AwaitsOmni():
		// Omni may well have it, and "not found" would be taken as final.
		reason := s.omniFreshness(now).Reason
		refusal := model.Refuse(model.CodeStale, "class %.80q is not known yet: %s", name, reason)
		refusal.Fit = &model.Fit{Class: name, LimitedBy: model.LimitStale, FitsBy: map[model.Limit]int{model.LimitStale: 0}, Reason: reason}
		return refusal
	case len(s.catalog.classes) == 0:
		return model.Refuse(model.CodeNotFound, "there is no class %.80q, nor any other: create one in Omni, or list a file under classFiles", name)
	default:
		return model.Refuse(model.CodeNotFound, "there is no class %.80q: use one of %s", name, model.Listed(s.catalog.classNames))
	}
}

// FitShape says how many VMs of a shape fit on a host. The host's name may be
// empty if there is only one. The error is a *model.Refusal.
func (s *State) FitShape(hostName string, shape model.Shape, cluster string, now time.Time) (model.Fit, error) {
	hostName, err := s.checkShape(hostName, shape)
	if err != nil {
		return model.Fit{}, err
	}
	return s.unlessStoreFails(s.fitOnHost(model.Fit{}, hostName, shape, cluster, now)), nil
}

// checkShape returns the name of the host, as checkHost does.
func (s *State) checkShape(hostName string, shape model.Shape) (string, error) {
	hostName, err := s.checkHost(hostName)
	hasEmptyDisk := slices.ContainsFunc(shape.Disks, func(d model.Disk) bool { return d.Size < 1 })
	switch {
	case err != nil:
		return "", err
	case shape.CPUs < 1 || shape.Memory < 1:
		return "", model.Refuse(model.CodeInvalid, "a shape needs cpus and memory above 0: give both")
	case len(shape.Devices) > model.MaxCount:
		return "", model.Refuse(model.CodeInvalid, "a shape has over %d devices: give fewer", model.MaxCount)
	case shape.MinMemory < 0 || hasEmptyDisk:
		return "", model.Refuse(model.CodeInvalid, "a disk or minimum memory needs a size above 0: give one, or leave it out")
	}
	return hostName, nil
}

// checkHost returns the name of the host, which a caller may leave out if there is only one.
func (s *State) checkHost(name string) (string, error) {
	switch {
	case name == "" && len(s.cfg.Hosts) == 1:
		return s.cfg.Hosts[0].Name, nil
	case name == "":
		return "", model.Refuse(model.CodeInvalid, "host is missing: name one of %s", model.Listed(s.hostNames()))
	case s.catalog.hosts[name] == nil:
		return "", s.refuseUnknownHost(name)
	}
	return name, nil
}

// checkCluster refuses a name that could not be shown, or that neither Omni nor the configuration knows.
func (s *State) checkCluster(name string) error {
	_, hasTerms := s.cfg.Clusters[name]
	if !hasTerms && s.omni.isRead && !s.omni.clusters[name] && !slices.Contains(s.clusterNames(), name) {
		return model.Refuse(model.CodeNotFound, "there is no cluster %.80q: use one of %s", name, model.Listed(s.clusterNames()))
	}
	return model.Request{Cluster: name}.CheckText()
}

func (s *State) refuseUnknownHost(name string) *model.Refusal {
	return model.Refuse(model.CodeNotFound, "there is no host %.80q: use one of %s", name, model.Listed(s.hostNames()))
}

func (s *State) fitClass(class model.Class, cluster string, now time.Time) model.Fit {
	fit := model.Fit{Class: class.Name, ReadyMade: class.ReadyMade, Shape: class.Shape, Warnings: class.Warnings, IsEstimate: class.IsEstimate}
	placed := s.catalog.place(class.ProviderID, class.Shape)
	fit.Host = placed.host
	switch {
	case class.Problem != "":
		return withLimits(fit, none(model.LimitClass, "%s", class.Problem))
	case class.ReadyMade && !s.cfg.Omni:
		return withLimits(fit, none(model.LimitMachines, "the class picks machines by label, which only Omni knows: configure omni"))
	case class.ReadyMade:
		return s.fitReadyMade(fit, cluster, now)
	case placed.host == "":
		return withLimits(fit, none(model.LimitProvider, "the class belongs to provider %q, which no host has: "+
			"set it as a host's providerID if it builds VMs there", class.ProviderID))
	}
	h, _ := s.hosts.Get(placed.host)
	if problem := h.book.Obstacles(model.Shape{}, class.Interfaces).Network; problem != "" {
		fit.Shape = placed.shape
		return withFreshness(withLimits(fit, none(model.LimitClass, "%s", problem)), s.freshness(h, now))
	}
	return s.fitOnHost(fit, placed.host, class.Shape, cluster, now)
}

func (s *State) fitOnHost(fit model.Fit, hostName string, shape model.Shape, cluster string, now time.Time) model.Fit {
	n, _ := s.OnHost(hostName)
	cfg := n.Book.Config()
	fit.Host, fit.Shape = hostName, cfg.Resolve(shape)
	if !n.Book.IsRead() {
		return withFreshness(fit, s.freshness(n.host, now))
	}

	limits := s.frozen(hostName, cluster, now)
	if s.omni.reportsOffline(cfg.ProviderID) {
		limits = append(limits, none(model.LimitProvider, "%s", model.OfflineProvider(cfg.ProviderID)))
	}
	limits = append(limits, n.Book.Tally().Limits(fit.Shape)...)
	if bound, inForce := n.shareBound(n.Horizon(now), fit, cluster); inForce {
		limits = append(limits, model.Limited{Limit: model.LimitShare, Bound: bound})
	}
	fit = n.fitBesideOwnHolds(withLimits(fit, limits...), cluster, now)
	if doubts := n.Book.Doubts(fit.Shape); len(doubts) > 0 {
		fit.IsEstimate, fit.Warnings = true, slices.Concat(fit.Warnings, doubts)
	}
	fit.TooLarge = fit.Fits == 0 && n.Book.FitsWhenEmpty(fit.Shape).Fits == 0
	return withFreshness(fit, s.freshness(n.host, now))
}

// none is a limit that allows no machine.
func none(limit model.Limit, format string, args ...any) model.Limited {
	return model.Limited{Limit: limit, Bound: model.NoneFit(format, args...)}
}

// withLimits sets the count to that of the tightest limit, and of equals the first.
func withLimits(fit model.Fit, limits ...model.Limited) model.Fit {
	fit.FitsBy = make(map[model.Limit]int, len(limits))
	tightest := limits[0]
	for _, next := range limits {
		fit.FitsBy[next.Limit] = next.Fits
		if next.Fits < tightest.Fits {
			tightest = next
		}
	}
	fit.Fits, fit.LimitedBy, fit.Reason = tightest.Fits, tightest.Limit, tightest.Reason()
	return fit
}

// withFreshness dates the answer, and makes it 0 if its views are stale.
func withFreshness(fit model.Fit, fresh model.Freshness) model.Fit {
	fit.AsOf = fresh.AsOf
	if !fresh.Stale {
		return fit
	}
	if neverRead := fresh.AsOf.IsZero(); neverRead {
		fit.FitsBy = map[model.Limit]int{}
	} else {
		fit.LastKnownFits = new(fit.Fits)
	}
	fit.FitsBy[model.LimitStale] = 0
	fit.Fits, fit.LimitedBy, fit.Reason = 0, model.LimitStale, fresh.Reason
	return fit
}

// unlessStoreFails makes the answer 0 while no grant could be stored. It is then limited by "stale",
// which adapters of every release take for "wait": they drain no node for room that could not be granted.
func (s *State) unlessStoreFails(fit model.Fit) model.Fit {
	if s.storeFailure == nil {
		return fit
	}
	if fit.LimitedBy != model.LimitStale {
		fit.LastKnownFits = new(fit.Fits)
	}
	fitsBy := map[model.Limit]int{model.LimitStale: 0, model.LimitStore: 0}
	maps.Copy(fitsBy, fit.FitsBy)
	fit.Fits, fit.FitsBy, fit.LimitedBy, fit.Reason = 0, fitsBy, model.LimitStale, s.storeWarning()
	return fit
}

func (s *State) storeWarning() string {
	return "nothing is granted while the store cannot be written: " + s.storeFailure.Error()
}
