package model

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Limits on reservations.
const (
	DefaultTTL = 5 * time.Minute
	MinTTL     = time.Second
	MaxTTL     = 7 * 24 * time.Hour
	// MaxCount bounds the machines of one reservation.
	MaxCount = 1000
	// MaxLive bounds the reservations that are charged at one time.
	MaxLive = 10_000
	// MaxNameLength bounds class, cluster and set names, in bytes.
	MaxNameLength = 253
	// MaxNoteLength bounds a note, in bytes.
	MaxNoteLength = 1024
)

// Request asks for room. Zero fields mean "not given".
type Request struct {
	// Kind defaults to KindMachines if there are Names, and else to KindHold.
	Kind    Kind
	Class   string
	Cluster string
	// Count is required for a hold. For machines it is the number of Names.
	Count int
	// MinCount is the least that the caller will take; it defaults to all.
	MinCount int
	Names    []string
	TTL      time.Duration
	Note     string
	// CannotPin says that the writer of the machines would leave their nodes to the provider.
	CannotPin bool
}

// Normalized checks the request and fills in its defaults, so that two ways
// of writing one request compare equal. The error is a *Refusal.
func (r Request) Normalized() (Request, error) {
	if r.Kind == "" {
		r.Kind = KindHold
		if len(r.Names) > 0 {
			r.Kind = KindMachines
		}
	}
	if r.Kind == KindMachines && r.Count == 0 {
		r.Count = len(r.Names)
	}
	if r.MinCount == 0 {
		r.MinCount = r.Count
	}
	if r.TTL == 0 {
		r.TTL = DefaultTTL
	}
	for _, check := range []func() error{r.checkKind, r.CheckAmounts, r.CheckText} {
		if err := check(); err != nil {
			return Request{}, err
		}
	}
	return r, nil
}

func (r Request) checkKind() error {
	switch {
	case r.Kind != KindHold && r.Kind != KindMachines:
		return Refuse(CodeInvalid, "kind %.40q is unknown: use %q or %q", r.Kind, KindHold, KindMachines)
	case r.Class == "":
		return Refuse(CodeInvalid, "class is missing: name the MachineClass to reserve")
	case r.Kind == KindHold && len(r.Names) > 0:
		return Refuse(CodeInvalid, "a hold takes no names: give count, or use kind %q", KindMachines)
	case r.Kind == KindHold:
		return nil
	case len(r.Names) == 0:
		return Refuse(CodeInvalid, "names is missing: list the IDs of the MachineSets that you will create")
	case r.Cluster == "":
		return Refuse(CodeInvalid, "cluster is missing: name the cluster that the machines will join")
	case r.Count != len(r.Names):
		return Refuse(CodeInvalid, "count is %d but there are %d names: leave count out", r.Count, len(r.Names))
	}
	return nil
}

// CheckAmounts refuses a count or a TTL that is out of range.
func (r Request) CheckAmounts() error {
	if r.Count < 1 || r.Count > MaxCount {
		return Refuse(CodeInvalid, "count is %d: ask for 1 to %d machines", r.Count, MaxCount)
	}
	if r.MinCount < 1 || r.MinCount > r.Count {
		return Refuse(CodeInvalid, "minCount is %d: give 1 to %d, or leave it out to take all or none", r.MinCount, r.Count)
	}
	return CheckTTL(r.TTL)
}

// CheckTTL refuses a TTL that is out of range.
func CheckTTL(ttl time.Duration) error {
	if ttl < MinTTL || ttl > MaxTTL {
		return Refuse(CodeInvalid, "ttl is %s: give %s to %s, and renew a hold that must last longer", ttl, MinTTL, MaxTTL)
	}
	return nil
}

// CheckText refuses a note or a name that could not be stored and shown.
func (r Request) CheckText() error {
	if len(r.Note) > MaxNoteLength || !utf8.ValidString(r.Note) || strings.ContainsRune(r.Note, 0) {
		return Refuse(CodeInvalid, "note must be UTF-8 text of at most %d bytes: shorten or re-encode it", MaxNoteLength)
	}
	if r.Cluster != "" && !isName(r.Cluster) {
		return Refuse(CodeInvalid, "cluster %.40q is no name: use up to %d bytes without spaces", r.Cluster, MaxNameLength)
	}
	listed := make(map[string]bool, len(r.Names))
	for _, name := range r.Names {
		if !isName(name) {
			return Refuse(CodeInvalid, "%.40q in names is no set ID: use 1 to %d bytes without spaces", name, MaxNameLength)
		}
		if listed[name] {
			return Refuse(CodeInvalid, "%q is in names twice: give each machine a name of its own", name)
		}
		listed[name] = true
	}
	return nil
}

func isName(s string) bool {
	return s != "" && len(s) <= MaxNameLength && utf8.ValidString(s) &&
		!strings.ContainsFunc(s, func(c rune) bool { return unicode.IsSpace(c) || !unicode.IsPrint(c) })
}
