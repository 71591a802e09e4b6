// Package credential keeps keys, tokens and certificates usable for years: it knows when each
// expires, and takes up its successor while the program runs.
package credential

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"time"
)

const (
	// Notice is how long before its end a credential is warned of.
	Notice = 30 * day
	// shortLife is the longest life of a certificate or token that a program is taken to renew.
	shortLife = 100 * day

	day = 24 * time.Hour
)

// Expiry says when a credential stops working. It is zero if that is never, or not known.
type Expiry struct {
	Ends time.Time
	// WarnFrom is when a person should renew it.
	WarnFrom time.Time
}

// At is the expiry of something that a person renews. end may be zero.
func At(end time.Time) Expiry {
	if end.IsZero() {
		return Expiry{}
	}
	return Expiry{Ends: end, WarnFrom: end.Add(-Notice)}
}

// Between is the expiry of something that a program may renew, such as cert-manager.
// One with a short life is always near its end, so it is warned of only in its last tenth.
func Between(start, end time.Time) Expiry {
	if life := end.Sub(start); life > 0 && life <= shortLife {
		return Expiry{Ends: end, WarnFrom: end.Add(-life / 10)}
	}
	return At(end)
}

// OfChain is the expiry of certificates that are all needed.
func OfChain(chain ...*x509.Certificate) (first Expiry) {
	for _, certificate := range chain {
		first = Earliest(first, Between(certificate.NotBefore, certificate.NotAfter))
	}
	return first
}

// OfPair is the expiry of the certificate that a server or a client shows. What follows it in the file may be unused, so that does not count.
func OfPair(pair *tls.Certificate) Expiry { return OfChain(pair.Leaf) }

// OfAuthorities is the expiry of certificates of which any one may do, as in a CA file.
func OfAuthorities(authorities []*x509.Certificate) Expiry {
	if len(authorities) == 0 {
		return Expiry{}
	}
	return OfChain(slices.MaxFunc(authorities, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }))
}

// Earliest returns the expiry that ends first.
func Earliest(a, b Expiry) Expiry {
	if a.Ends.IsZero() || !b.Ends.IsZero() && b.Ends.Before(a.Ends) {
		return b
	}
	return a
}

// Urgency says how near an expiry is. Each new urgency is worth a new warning.
type Urgency string

// The urgencies, in the order in which they come.
const (
	NotDue       Urgency = ""
	WithinAMonth Urgency = "month"
	WithinAWeek  Urgency = "week"
	WithinADay   Urgency = "day"
	Expired      Urgency = "expired"
)

// Urgency is NotDue until WarnFrom.
func (e Expiry) Urgency(now time.Time) Urgency {
	switch left := e.Ends.Sub(now); {
	case e.Ends.IsZero():
		return NotDue
	case left <= 0:
		return Expired
	case now.Before(e.WarnFrom):
		return NotDue
	case left <= day:
		return WithinADay
	case left <= 7*day:
		return WithinAWeek
	default:
		return WithinAMonth
	}
}

// IsDue says that it is time to renew, or too late.
func (e Expiry) IsDue(now time.Time) bool { return e.Urgency(now) != NotDue }

// Check returns an error once the end has come.
func (e Expiry) Check(now time.Time) error {
	if e.Urgency(now) == Expired {
		return fmt.Errorf("it expired on %s: renew it, or correct this machine's clock", e.Ends.UTC().Format(time.DateOnly))
	}
	return nil
}
