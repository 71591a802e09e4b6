package doctor

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/blang/semver/v4"

	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/truenas"
)

const (
	renewWithin = 30 * 24 * time.Hour
	// mostSkew is well under the 5 minutes at which Omni refuses a signature.
	mostSkew = time.Minute
)

// Level says how much a finding matters.
type Level string

// The levels. Only Problem keeps something from working.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Problem Level = "problem"
)

// Finding is the result of one check. Unless it is OK, its Message says what to do.
type Finding struct {
	Level   Level  `json:"level"`
	Subject string `json:"subject"`
	Message string `json:"message"`
}

type findings []Finding

func (f *findings) add(level Level, subject, format string, args ...any) {
	*f = append(*f, Finding{level, subject, fmt.Sprintf(format, args...)})
}

// Check needs no running oracle, and changes nothing.
func Check(ctx context.Context, cfg config.Config) []Finding {
	var f findings
	s := take(ctx, cfg)
	if cfg.TLS != nil {
		f.checkExpiry("tls", "the oracle's certificate", cfg.TLS.Certificates[0].Leaf.NotAfter)
	}
	f.checkOmni(s)
	now := time.Now()
	l := s.ledger(now)
	capacity := l.Capacity("", now)
	for _, h := range s.hosts {
		f.checkHost(s, h)
	}
	for _, b := range capacity.Hosts {
		f.checkBudget(b)
	}
	for _, fit := range capacity.Classes {
		f.checkClass(s, fit)
	}
	if len(capacity.Classes) == 0 && s.omniErr == nil {
		f.add(Warning, "classes", "there are none: create a MachineClass in Omni, or list a file under classFiles")
	}
	warnings := l.Forecast(now).Warnings
	for _, warning := range warnings {
		f.add(Problem, "clusters", "%s", warning)
	}
	allRead := s.omniErr == nil && !slices.ContainsFunc(s.hosts, func(h hostSurvey) bool { return h.err != nil })
	if len(warnings) == 0 && len(cfg.Ledger.Clusters) > 0 && allRead {
		f.add(OK, "clusters", "every guarantee of the week ahead fits")
	}
	return f
}

func (f *findings) checkBudget(b ledger.Budget) {
	subject, memory := "host "+b.Host, b.Memory
	for _, warning := range b.Warnings {
		f.add(Warning, subject, "%s", warning)
	}
	if memory.SystemUse > memory.SystemReserve {
		f.add(Warning, subject, "the system and its apps use %s, and systemReserve is %s: raise it, so that their room is kept while they are stopped too",
			memory.SystemUse, memory.SystemReserve)
	} else if memory.ARC > 0 {
		f.add(OK, subject, "it sends live memory figures, and ARC is %s", memory.ARC)
	}
}

func (f *findings) checkExpiry(subject, what string, ends time.Time) {
	switch left := time.Until(ends); {
	case ends.IsZero():
	case left < renewWithin:
		f.add(Warning, subject, "%s is valid only until %s: renew it", what, ends.Format(time.DateOnly))
	default:
		f.add(OK, subject, "%s is valid until %s", what, ends.Format(time.DateOnly))
	}
}

// checkCertificate warns of a pinned default certificate however long it has left, since nobody will be asked before it is replaced.
func (f *findings) checkCertificate(subject string, certificate truenas.Certificate) {
	if certificate.Pinned && (certificate.Default || certificate.EndsSoon()) {
		f.add(Warning, subject, "%s", certificate.PinWarning())
		return
	}
	f.checkExpiry(subject, "its certificate", certificate.Ends)
}

func (f *findings) checkOmni(s survey) {
	const subject = "omni"
	if s.cfg.Omni == nil {
		f.add(Warning, subject, "it is not configured, so orders that TrueNAS does not show yet are not counted and no adapter can work: add omni")
		return
	}
	if s.omniErr != nil {
		f.add(Problem, subject, "%v", s.omniErr)
		return
	}
	switch version, err := semver.ParseTolerant(s.omni.Version); {
	case err != nil:
		f.add(Warning, subject, "it answers, but does not give its version: check that it is 1.9 or later")
	case version.Major == 1 && version.Minor < 9 || version.Major == 0:
		f.add(Problem, subject, "it is %s, which does not finish the removal of a set by itself: upgrade to 1.9 or later", s.omni.Version)
	default:
		f.add(OK, subject, "%s answers at %s", s.omni.Version, s.cfg.Omni)
	}
	if s.omni.Role == omniconn.Reader {
		f.add(OK, subject, "the key has the Reader role")
	} else {
		f.add(Warning, subject, "the key has the role %q, and the oracle only reads: use `omnictl serviceaccount create headroom --use-user-role=false --role Reader`", s.omni.Role)
	}
	if s.cfg.Omni.InsecureSkipVerify {
		f.add(Warning, subject, "its certificate is not checked: drop insecureSkipVerify, and point SSL_CERT_FILE at its CA")
	}
}

func (f *findings) checkHost(s survey, h hostSurvey) {
	subject := "host " + h.Name
	if connected, known := s.omni.View.Providers[h.ProviderID]; s.hasOmni() && !known {
		f.add(Problem, subject, "Omni knows no provider %q: set providerID to one of `omnictl get infraproviderstatuses`", h.ProviderID)
	} else if s.hasOmni() && !connected {
		f.add(Problem, subject, "%s", ledger.OfflineProvider(h.ProviderID))
	}
	if h.err != nil {
		f.add(Problem, subject, "%v", h.err)
	}
	if h.err != nil || h.Declared {
		return
	}
	if version := strings.TrimPrefix(h.View.Version, "TrueNAS-"); version < "25.04.2" || version >= "27" {
		f.add(Warning, subject, "TrueNAS %s is not a release that Headroom knows: compare `headroom machines` with its VMs, or use 25.04.2 to 26", version)
	} else {
		f.add(OK, subject, "TrueNAS %s answers", version)
	}
	f.checkCertificate(subject, h.Certificate)
	if s.cfg.TrueNAS[h.Name].InsecureSkipVerify {
		f.add(Warning, subject, "its certificate is not checked: replace insecureSkipVerify with fingerprint or caFile")
	}
	switch {
	case h.CanWrite == nil:
		f.add(Warning, subject, "it does not say what the key may do: check that its user has only READONLY_ADMIN")
	case *h.CanWrite:
		f.add(Warning, subject, "the key can change VMs or data, and the oracle only reads: use the key of a user with only READONLY_ADMIN")
	default:
		f.add(OK, subject, "the key can only read")
	}
	if h.Skew != nil && h.Skew.Abs() > mostSkew {
		f.add(Warning, subject, "its clock is %s from this machine's, and at 5 minutes Omni refuses keys: turn on NTP on both", h.Skew.Abs().Round(time.Second))
	}
	// Without Omni's requests, a machine that is being built would look like a leftover.
	if leftovers := leftoverZvols(h.View, s.omni.View.Requests); len(leftovers) > 0 && s.hasOmni() {
		f.add(Warning, subject, "%d zvols of the provider have no VM and no request, and still take space: delete them if you do not need their data: %s",
			len(leftovers), strings.Join(leftovers[:min(len(leftovers), 10)], ", "))
	}
}

func leftoverZvols(view ledger.HostView, requests []ledger.MachineRequest) (names []string) {
	for _, zvol := range view.Zvols {
		attached := slices.ContainsFunc(view.VMs, func(vm ledger.VM) bool { return slices.Contains(vm.Zvols, zvol.Name) })
		ordered := slices.ContainsFunc(requests, func(r ledger.MachineRequest) bool { return strings.HasPrefix(path.Base(zvol.Name), r.ID) })
		if path.Base(path.Dir(zvol.Name)) == ledger.ZvolDataset && !attached && !ordered {
			names = append(names, zvol.Name)
		}
	}
	return names
}

func (f *findings) checkClass(s survey, fit ledger.Fit) {
	subject := "class " + fit.Class
	for _, warning := range fit.Warnings {
		f.add(Warning, subject, "%s", warning)
	}
	if fit.Shape.MinMemory > 0 && fit.Shape.MinMemory < fit.Shape.Memory {
		f.add(Warning, subject, "it is ballooned, so its nodes start with less memory than an autoscaler expects: remove min_memory")
	}
	disks, hasDisks := fit.FitsBy[ledger.LimitDisk]
	switch {
	case fit.LimitedBy == ledger.LimitStale, fit.LimitedBy == ledger.LimitMachines && !s.hasOmni():
	case fit.LimitedBy == ledger.LimitClass:
		f.add(Problem, subject, "%s", fit.Reason)
	case fit.Host == "" && !fit.ReadyMade:
		f.add(Warning, subject, "%s", fit.Reason)
	case fit.TooLarge:
		f.add(Problem, subject, "it would not fit even on an empty host: make it smaller")
	case hasDisks && disks == 0:
		f.add(Problem, subject, "%s", s.diskProblem(fit))
	default:
		f.add(OK, subject, "%d more fit, limited by %s", fit.Fits, fit.LimitedBy)
	}
}

// diskProblem asks for the class's disks alone, since memory may be what its own reason names.
func (s survey) diskProblem(fit ledger.Fit) string {
	now := time.Now()
	alone, _ := s.ledger(now).Shape(fit.Host, ledger.Shape{CPUs: 1, Memory: 1, Disks: fit.Shape.Disks}, "", now)
	if alone.LimitedBy != ledger.LimitDisk {
		return "its disks do not fit: check its pool, or free some space"
	}
	return "its disks do not fit, so free some space or change them: " + alone.Reason
}
