package credential

import (
	"crypto/x509"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

var end = time.Date(2030, 6, 1, 12, 0, 0, 0, time.UTC)

func TestUrgencyRisesTowardsTheEnd(t *testing.T) {
	for left, want := range map[time.Duration]Urgency{
		31 * day: NotDue, 30 * day: WithinAMonth, 7 * day: WithinAWeek, time.Hour: WithinADay, 0: Expired, -day: Expired,
	} {
		assert.Equal(t, want, At(end).Urgency(end.Add(-left)), left)
	}
	assert.Equal(t, NotDue, At(time.Time{}).Urgency(end))
}

func TestAShortLifeIsWarnedOfOnlyInItsLastTenth(t *testing.T) {
	assert.Equal(t, end.Add(-9*day), Between(end.Add(-90*day), end).WarnFrom)
	assert.Equal(t, end.Add(-Notice), Between(end.Add(-365*day), end).WarnFrom)
	assert.Equal(t, NotDue, Between(end.Add(-time.Hour), end).Urgency(end.Add(-30*time.Minute)))
}

func TestAChainEndsWithItsFirstAndACAFileWithItsLast(t *testing.T) {
	certificates := []*x509.Certificate{{NotAfter: end.Add(day)}, {NotAfter: end}, {NotAfter: end.Add(2 * day)}}
	assert.Equal(t, end, OfChain(certificates...).Ends)
	assert.Equal(t, end.Add(2*day), OfAuthorities(certificates).Ends)
	assert.Zero(t, OfAuthorities(nil))
}
