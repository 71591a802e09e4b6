package predictor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/internal/fleet"
)

func TestANodeIsRememberedForSixHoursAfterItWasLastSeen(t *testing.T) {
	node := &corev1.Node{}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	var measured measuredNodes
	start := time.Now()
	measured.add("set", fleet.Origin{}, node, start)
	measured.add("set", fleet.Origin{}, node, start.Add(time.Hour))

	measured.forgetOld(start.Add(7*time.Hour - time.Minute))
	assert.True(t, measured.has("set"))
	measured.forgetOld(start.Add(7*time.Hour + time.Minute))
	assert.False(t, measured.has("set"))
}
