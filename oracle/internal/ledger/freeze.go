package ledger

import (
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// CheckFreeze refuses a freeze that would pause nothing. The error is a *model.Refusal.
func (s *State) CheckFreeze(freeze model.Freeze, now time.Time) error {
	if freeze.Cluster != "" {
		if err := s.checkCluster(freeze.Cluster); err != nil {
			return err
		}
	}
	switch {
	case freeze.Host == "" && freeze.Cluster == "":
		return model.Refuse(model.CodeInvalid, "a freeze needs a host, a cluster or both: name one")
	case freeze.Host != "" && s.catalog.hosts[freeze.Host] == nil:
		return s.refuseUnknownHost(freeze.Host)
	case !freeze.InForce(now):
		return model.Refuse(model.CodeInvalid, "the freeze would end in the past: give a later end")
	case len(s.Freezes(now)) >= model.MaxFreezes:
		return model.Refuse(model.CodeTooMany, "%d freezes are in force, which is the limit: lift some", model.MaxFreezes)
	}
	return model.Request{Note: freeze.Note}.CheckText()
}

// SetFreezes replaces the stored freezes. The ledger keeps the slice.
func (l *Ledger) SetFreezes(stored []model.Freeze) { l.next().storedFreezes = stored }

// Freezes lists those in force, the file's first.
func (s *State) Freezes(now time.Time) []model.Freeze {
	all := slices.Concat(s.cfg.Freezes, s.storedFreezes)
	return slices.DeleteFunc(all, func(freeze model.Freeze) bool { return !freeze.InForce(now) })
}

// frozen returns a limit if growth is paused, and else nil. The host's name is empty for a ready-made class.
func (s *State) frozen(host, cluster string, now time.Time) []model.Limited {
	for _, freezes := range [][]model.Freeze{s.cfg.Freezes, s.storedFreezes} {
		for _, freeze := range freezes {
			if freeze.Covers(host, cluster) && freeze.InForce(now) {
				return []model.Limited{none(model.LimitFrozen, "%s", s.describeFreeze(freeze))}
			}
		}
	}
	return nil
}

func (s *State) describeFreeze(freeze model.Freeze) string {
	what := "host " + freeze.Host
	if freeze.Cluster != "" {
		what = "cluster " + freeze.Cluster
	}
	var end string
	switch {
	case !freeze.Until.IsZero():
		end = s.cfg.ClockOf(freeze.Until)
	case freeze.FromFile:
		end = "the freeze is taken out of the configuration"
	default:
		end = "`headroom unfreeze " + freeze.ID + "`"
	}
	return model.Because(what+" is frozen until "+end, freeze.Note)
}
