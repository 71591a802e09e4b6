package service_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/service"
	"github.com/headroom-oracle/headroom/oracle/internal/service/servicetest"
)

func isOutdated(update service.Update) bool {
	select {
	case <-update.Outdated:
		return true
	default:
		return false
	}
}

func TestStreamsShareOneAnswer(t *testing.T) {
	rig := servicetest.New(t, servicetest.Options{})
	first, second := rig.Service.Stream("dev").Next(), rig.Service.Stream("dev").Next()
	assert.Same(t, &first.Capacity.Classes[0], &second.Capacity.Classes[0])
	assert.Equal(t, "batch", rig.Service.Stream("batch").Next().Share.Cluster)
}

func TestAStreamStartsWithEveryEarlierGrant(t *testing.T) {
	rig := servicetest.New(t, servicetest.Options{})
	rig.Service.Stream("dev").Next()
	_, err := hold(t, rig, 3, "")
	require.NoError(t, err)
	assert.Equal(t, 7, rig.Service.Stream("dev").Next().Capacity.Classes[0].Fits)
}

func TestAStreamThatJoinsAnOlderRoundMissesNoChange(t *testing.T) {
	rig := servicetest.New(t, servicetest.Options{})
	quick, slow := rig.Service.Stream("dev"), rig.Service.Stream("dev")
	quick.Next()
	slow.Next()
	quick.Next()
	_, err := hold(t, rig, 3, "")
	require.NoError(t, err)

	joined := slow.Next()
	assert.Equal(t, 10, joined.Capacity.Classes[0].Fits)
	assert.True(t, isOutdated(joined))

	next := slow.Next()
	assert.Equal(t, 7, next.Capacity.Classes[0].Fits)
	assert.False(t, isOutdated(next))
}

func TestNoStreamJoinsARoundThatIsOver(t *testing.T) {
	rig := servicetest.New(t, servicetest.Options{})
	quick, slow := rig.Service.Stream("dev"), rig.Service.Stream("dev")
	slow.Next()
	quick.Next()
	quick.Next()
	_, err := hold(t, rig, 3, "")
	require.NoError(t, err)
	rig.Advance(service.RoundTime)
	assert.Equal(t, 7, slow.Next().Capacity.Classes[0].Fits)
}
