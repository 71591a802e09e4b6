package doctor

import (
	"context"
	"slices"
	"time"

	"github.com/blang/semver/v4"

	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/explain"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// findings collects the results of the checks.
type findings struct{ model.Findings }

// Check needs no running oracle, and changes nothing.
func Check(ctx context.Context, cfg config.Config, ask AskOracle) model.Findings {
	var f findings
	s := take(ctx, cfg)
	if cfg.TLS != nil {
		f.AddExpiry("tls", "the oracle's certificate", cfg.TLS.Certificates[0].Leaf.NotAfter, time.Now())
	}
	f.checkOmni(s)
	now := time.Now()
	l := s.ledger(now)
	capacity := l.Capacity("", now)
	for _, h := range s.hosts {
		f.checkHost(s, h)
	}
	for _, b := range capacity.Hosts {
		f.checkBudget(s, b)
	}
	for _, fit := range capacity.Classes {
		f.checkClass(s, fit)
	}
	f.checkDataDisks(s)
	if len(capacity.Classes) == 0 && s.omniErr == nil {
		f.Add(model.LevelWarning, "classes", "there are none: create a MachineClass in Omni, or list a file under classFiles")
	}
	warnings := explain.Forecast(l.State, now).Warnings
	for _, warning := range warnings {
		f.Add(model.LevelProblem, "clusters", "%s%s", warning, s.nearestCluster(warning.Cluster))
	}
	allRead := s.omniErr == nil && !slices.ContainsFunc(s.hosts, func(h hostSurvey) bool { return h.err != nil })
	if len(warnings) == 0 && len(cfg.Ledger.Clusters) > 0 && allRead {
		f.Add(model.LevelOK, "clusters", "every guarantee of the week ahead fits")
	}
	f.checkClusterNames(s)
	f.checkRunning(ctx, s, ask)
	return f.Findings
}

func (f *findings) checkBudget(s survey, b model.Budget) {
	subject, memory := "host "+b.Host, b.Memory
	for _, warning := range b.Warnings {
		f.Add(model.LevelWarning, subject, "%s", warning)
	}
	if len(b.Nodes) > 0 {
		f.checkNodes(b, s.spareNodesOf(b.Host))
		return
	}
	if memory.SystemUse > memory.SystemReserve {
		f.Add(model.LevelWarning, subject, "the system and its apps use %s, and systemReserve is %s: raise it, so that their room is kept while they are stopped too",
			memory.SystemUse, memory.SystemReserve)
	} else if memory.ARC > 0 {
		f.Add(model.LevelOK, subject, "it sends live memory figures, and ARC is %s", memory.ARC)
	}
}

func (f *findings) checkOmni(s survey) {
	const subject = "omni"
	if s.cfg.Omni == nil {
		f.Add(model.LevelWarning, subject, "it is not configured, so orders that the hosts do not show yet are not counted and no adapter can work: add omni")
		return
	}
	if s.omniErr != nil {
		f.Add(model.LevelProblem, subject, "%v", s.omniErr)
		return
	}
	switch version, err := semver.ParseTolerant(s.omni.Version); {
	case err != nil:
		f.Add(model.LevelWarning, subject, "it answers, but does not give its version: check that it is 1.9 or later")
	case version.Major == 1 && version.Minor < 9 || version.Major == 0:
		f.Add(model.LevelProblem, subject, "it is %s, which does not finish the removal of a set by itself: upgrade to 1.9 or later", s.omni.Version)
	default:
		f.Add(model.LevelOK, subject, "%s answers at %s", s.omni.Version, s.cfg.Omni)
	}
	if s.omni.Role == omniconn.Reader {
		f.Add(model.LevelOK, subject, "the key has the Reader role")
	} else {
		f.Add(model.LevelWarning, subject, "the key has the role %q, and the oracle only reads: use `omnictl serviceaccount create headroom --use-user-role=false --role Reader`", s.omni.Role)
	}
	f.addExpiry(subject, "the key", credential.Status{Expiry: s.cfg.Omni.KeyExpiry(), Advice: omniconn.RenewKey}, time.Now())
	if s.cfg.Omni.InsecureSkipVerify {
		f.Add(model.LevelWarning, subject, "its certificate is not checked: drop insecureSkipVerify, and point SSL_CERT_FILE at its CA")
	}
}

func (f *findings) checkHost(s survey, h hostSurvey) {
	subject := "host " + h.Name
	if connected, known := s.omni.View.Providers[h.ProviderID]; s.hasOmni() && !known {
		f.Add(model.LevelProblem, subject, "Omni knows no provider %q: set providerID to one of `omnictl get infraproviderstatuses`", h.ProviderID)
	} else if s.hasOmni() && !connected {
		f.Add(model.LevelProblem, subject, "%s", model.OfflineProvider(h.ProviderID))
	}
	if h.err != nil {
		f.Add(model.LevelProblem, subject, "%v", h.err)
		return
	}
	var omniView *model.OmniView
	if s.hasOmni() {
		omniView = &s.omni.View
	}
	f.Findings = append(f.Findings, h.Findings(subject, omniView)...)
}

func (f *findings) checkClass(s survey, fit model.Fit) {
	subject := "class " + fit.Class
	for _, warning := range fit.Warnings {
		f.Add(model.LevelWarning, subject, "%s", warning)
	}
	if fit.Shape.MinMemory > 0 && fit.Shape.MinMemory < fit.Shape.Memory {
		f.Add(model.LevelWarning, subject, "it is ballooned, so its nodes start with less memory than an autoscaler expects: remove min_memory")
	}
	disks, hasDisks := fit.FitsBy[model.LimitDisk]
	switch {
	case fit.LimitedBy == model.LimitStale, fit.LimitedBy == model.LimitMachines && !s.hasOmni():
	case fit.LimitedBy == model.LimitClass:
		f.Add(model.LevelProblem, subject, "%s", fit.Reason)
	case fit.Host == "" && !fit.ReadyMade:
		f.Add(model.LevelWarning, subject, "%s", fit.Reason)
	case fit.TooLarge:
		f.Add(model.LevelProblem, subject, "it would not fit even on an empty host: make it smaller")
	case hasDisks && disks == 0:
		f.Add(model.LevelProblem, subject, "%s", s.diskProblem(fit))
	default:
		f.Add(model.LevelOK, subject, "%d more fit, limited by %s", fit.Fits, fit.LimitedBy)
	}
}

// diskProblem asks for the class's disks alone, since memory may be what its own reason names.
func (s survey) diskProblem(fit model.Fit) string {
	now := time.Now()
	alone, _ := s.ledger(now).FitShape(fit.Host, model.Shape{CPUs: 1, Memory: 1, Disks: fit.Shape.Disks, Siting: model.Siting{Node: fit.Shape.Node, Group: fit.Shape.Group, Template: fit.Shape.Template}}, "", now)
	if alone.LimitedBy != model.LimitDisk {
		return "its disks do not fit: check its pool, or free some space"
	}
	return "its disks do not fit, so free some space or change them: " + alone.Reason
}
