package handover

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

func TestEventsAreBoundedAndThoseOfEvictionsGoFirst(t *testing.T) {
	var e events
	web, client := podOn("a", "web"), fake.NewSimpleClientset()
	e.announce("a", slices.Repeat(pods{web}, 5000), debt{notice: time.Hour})
	e.evicted(web, debt{})
	assert.Len(t, e.queue, 1000)

	require.NoError(t, e.post(t.Context(), client))
	require.Len(t, client.Actions(), 10)
	assert.Equal(t, "HeadroomHandover", client.Actions()[0].(clienttesting.CreateAction).GetObject().(*corev1.Event).Reason)
}

func TestAnEventWhoseAnswerIsLostIsPostedOnce(t *testing.T) {
	var e events
	client := fake.NewSimpleClientset()
	client.PrependReactor("create", "events", func(action clienttesting.Action) (bool, runtime.Object, error) {
		err := client.Tracker().Create(action.GetResource(), action.(clienttesting.CreateAction).GetObject(), action.GetNamespace())
		if err == nil {
			err = errors.New("connection reset")
		}
		return true, nil, err
	})
	e.evicted(podOn("a", "web"), debt{})
	require.Error(t, e.post(t.Context(), client))
	require.NoError(t, e.post(t.Context(), client))
	assert.Empty(t, e.queue)
}
