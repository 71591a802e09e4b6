package fleet

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

func TestANodeIsRememberedForSixHoursAfterItWasLastSeen(t *testing.T) {
	node := &corev1.Node{}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	p, start := NewPredictor(nil), time.Now()
	p.note("set", Origin{}, node, start)
	p.note("set", Origin{}, node, start.Add(time.Hour))

	p.forgetOld(start.Add(7*time.Hour - time.Minute))
	assert.Len(t, p.sightings, 1)
	p.forgetOld(start.Add(7*time.Hour + time.Minute))
	assert.Empty(t, p.sightings)
}
