package ledger

import (
	"cmp"
	"slices"
	"time"
)

// MaxFreezes bounds the stored freezes.
const MaxFreezes = 1000

// Freeze pauses growth on a host, in a cluster, or with both set, of that cluster on that host.
type Freeze struct {
	ID            string
	Host, Cluster string
	// Until is zero for a freeze that lasts until it is lifted.
	Until time.Time
	Note  string
	// Owner is the name of the token that set it.
	Owner     string
	CreatedAt time.Time
	// FromFile marks a freeze that only the configuration can lift.
	FromFile bool
}

func (f Freeze) inForce(now time.Time) bool { return f.Until.IsZero() || now.Round(0).Before(f.Until) }

func (f Freeze) covers(host, cluster string) bool {
	return cmp.Or(f.Host, host) == host && cmp.Or(f.Cluster, cluster) == cluster
}

// CheckFreeze refuses a freeze that would pause nothing. The error is a *Refusal.
func (l *Ledger) CheckFreeze(f Freeze, now time.Time) error {
	switch {
	case f.Host == "" && f.Cluster == "":
		return Refuse(CodeInvalid, "a freeze needs a host, a cluster or both: name one")
	case f.Host != "" && l.hosts[f.Host] == nil:
		return Refuse(CodeNotFound, "there is no host %.80q: use one of %s", f.Host, listed(l.hostNames))
	case f.Cluster != "" && l.omni.read && !slices.Contains(l.clusterNames(), f.Cluster):
		return Refuse(CodeNotFound, "there is no cluster %.80q: use one of %s", f.Cluster, listed(l.clusterNames()))
	case !f.inForce(now):
		return Refuse(CodeInvalid, "the freeze would end in the past: give a later end")
	case len(l.Freezes(now)) >= MaxFreezes:
		return Refuse(CodeTooMany, "%d freezes are in force, which is the limit: lift some", MaxFreezes)
	}
	return Request{Cluster: f.Cluster, Note: f.Note}.checkText()
}

// SetFreezes replaces the stored freezes. The ledger keeps the slice.
func (l *Ledger) SetFreezes(stored []Freeze) { l.freezes = stored }

// Freezes lists those in force, the file's first.
func (l *Ledger) Freezes(now time.Time) []Freeze {
	return slices.DeleteFunc(slices.Concat(l.cfg.Freezes, l.freezes), func(f Freeze) bool { return !f.inForce(now) })
}

// frozen returns a limit if growth is paused. The host's name is empty for a ready-made class.
func (l *Ledger) frozen(host, cluster string, now time.Time) []limited {
	for _, list := range [][]Freeze{l.cfg.Freezes, l.freezes} {
		for _, f := range list {
			if !f.inForce(now) || !f.covers(host, cluster) {
				continue
			}
			what, end := "host "+host, "`headroom unfreeze "+f.ID+"`"
			if f.Cluster != "" {
				what = "cluster " + cluster
			}
			if !f.Until.IsZero() {
				end = l.clock(f.Until)
			} else if f.FromFile {
				end = "the freeze is taken out of the configuration"
			}
			return []limited{{LimitFrozen, none("%s", because(what+" is frozen until "+end, f.Note))}}
		}
	}
	return nil
}
