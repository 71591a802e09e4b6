package credential

import (
	"fmt"
	"time"
)

// Status is all that may be told of a credential. It has no secret.
type Status struct {
	// Name says what it is, such as "Omni key". It is a label of metrics.
	Name string
	Expiry
	// Advice says how to renew it.
	Advice string
	// Refused says why the newest value is not in use. It is empty if that one is.
	Refused string
}

// Warning is empty unless the credential is due. subject names it for people, such as "the Omni key of the oracle".
func (s Status) Warning(subject string, now time.Time) string {
	return s.warningIn(time.UTC, subject, now)
}

func (s Status) warningIn(zone *time.Location, subject string, now time.Time) string {
	end := s.Ends.In(zone).Format("2006-01-02 at 15:04 MST")
	switch s.Urgency(now) {
	case NotDue:
		return ""
	case Expired:
		return fmt.Sprintf("%s expired on %s: %s", subject, end, s.Advice)
	default:
		return fmt.Sprintf("%s expires on %s: %s", subject, end, s.Advice)
	}
}
