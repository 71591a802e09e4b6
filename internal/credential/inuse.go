package credential

import (
	"fmt"
	"strings"
	"time"
)

// TheOracle is the Holder of the oracle's own credentials.
const TheOracle = "oracle"

// InUse is a credential of the site, and who uses it.
type InUse struct {
	Status
	// Holder is TheOracle, or an adapter's kind.
	Holder string
	// Host is the one that the oracle reads with it, if any.
	Host string
	// Clusters are those whose adapter uses it.
	Clusters []string
}

// Subject names it for people.
func (c InUse) Subject() string {
	switch {
	case c.Host != "":
		return fmt.Sprintf("the %s for host %s", c.Name, c.Host)
	case len(c.Clusters) > 0:
		return fmt.Sprintf("the %s of the %s adapter (%s)", c.Name, c.Holder, strings.Join(c.Clusters, ", "))
	default:
		return "the oracle's " + c.Name
	}
}

// ExpiryWarning is empty unless it is due.
func (c InUse) ExpiryWarning(now time.Time, zone *time.Location) string {
	return c.warningIn(zone, c.Subject(), now)
}

// RefusalWarning is empty if its newest value is in use.
func (c InUse) RefusalWarning() string {
	if c.Refused == "" {
		return ""
	}
	return fmt.Sprintf("a change to %s was refused, and the one before stays in use: %s", c.Subject(), c.Refused)
}
