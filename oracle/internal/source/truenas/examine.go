package truenas

import (
	"context"
	"log/slog"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	rules "github.com/headroom-oracle/headroom/oracle/internal/platform/truenas"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
)

const (
	// mostSkew is well under the 5 minutes at which Omni refuses a signature.
	mostSkew = time.Minute
	// mostNamedLeftovers is how many zvols one finding names.
	mostNamedLeftovers = 10
)

// InspectOnce connects, reads and hangs up.
func (c Config) InspectOnce(ctx context.Context) (Inspection, error) {
	host, err := New(c, slog.New(slog.DiscardHandler))
	if err != nil {
		return Inspection{}, err
	}
	return host.Inspect(ctx)
}

// Examine implements source.Host.
func (c Config) Examine(ctx context.Context) (source.Examination, error) {
	inspection, err := c.InspectOnce(ctx)
	findings := func(subject string, omni *model.OmniView) model.Findings {
		return c.findings(inspection, subject, omni)
	}
	return source.Examination{View: inspection.View, Findings: findings}, err
}

func (c Config) findings(in Inspection, subject string, omni *model.OmniView) (f model.Findings) {
	warn := func(format string, args ...any) { f.Add(model.LevelWarning, subject, format, args...) }
	if version := strings.TrimPrefix(in.View.Version, "TrueNAS-"); version < "25.04.2" || version >= "27" {
		warn("TrueNAS %s is not a release that Headroom knows: compare `headroom machines` with its VMs, or use 25.04.2 to 26", version)
	} else {
		f.Add(model.LevelOK, subject, "TrueNAS %s answers", version)
	}
	f = append(f, in.Certificate.Findings(subject)...)
	if c.InsecureSkipVerify {
		warn("its certificate is not checked: replace insecureSkipVerify with fingerprint or caFile")
	}
	switch {
	case in.CanWrite == nil:
		warn("it does not say what the key may do: check that its user has only READONLY_ADMIN")
	case *in.CanWrite:
		warn("the key can change VMs or data, and the oracle only reads: use the key of a user with only READONLY_ADMIN")
	default:
		f.Add(model.LevelOK, subject, "the key can only read")
	}
	f.AddExpiry(subject, "the key", in.KeyExpiry.Ends, time.Now())
	if in.Skew != nil && in.Skew.Abs() > mostSkew {
		warn("its clock is %s from this machine's, and at 5 minutes Omni refuses keys: turn on NTP on both", in.Skew.Abs().Round(time.Second))
	}
	// Without Omni's requests, a machine that is being built would look like a leftover.
	if omni == nil {
		return f
	}
	if leftovers := leftoverZvols(in.View, omni.Requests); len(leftovers) > 0 {
		warn("%d zvols of the provider have no VM and no request, and still take space: delete them if you do not need their data: %s",
			len(leftovers), strings.Join(leftovers[:min(len(leftovers), mostNamedLeftovers)], ", "))
	}
	return f
}

// Findings warns of a pinned default certificate however long it has left, since nobody will be asked before it is replaced.
func (c Certificate) Findings(subject string) (f model.Findings) {
	if c.Pinned && (c.Default || c.EndsSoon()) {
		f.Add(model.LevelWarning, subject, "%s", c.PinWarning())
	} else {
		f.AddExpiry(subject, "its certificate", c.Ends, time.Now())
	}
	return f
}

func leftoverZvols(view model.HostView, requests []model.MachineRequest) (names []string) {
	for _, zvol := range view.Zvols {
		isAttached := slices.ContainsFunc(view.VMs, func(vm model.VM) bool { return slices.Contains(vm.Zvols, zvol.Name) })
		isOrdered := slices.ContainsFunc(requests, func(r model.MachineRequest) bool { return strings.HasPrefix(path.Base(zvol.Name), r.ID) })
		if rules.IsProviderZvol(zvol.Name) && !isAttached && !isOrdered {
			names = append(names, zvol.Name)
		}
	}
	return names
}
