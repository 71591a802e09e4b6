package kubeview

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

// server is a Kubernetes whose watch of pods the test controls. The tests run on a fake clock.
type server struct {
	*fake.Clientset
	t    *testing.T
	view *View
	log  strings.Builder

	mu sync.Mutex
	// listErr and watchErr refuse the calls for pods.
	listErr, watchErr error
	open              *watch.RaceFreeFakeWatcher
	lists             int
}

func withServer(t *testing.T, listErr, watchErr error, test func(*testing.T, *server)) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{Clientset: fake.NewSimpleClientset(pod("web")), t: t, listErr: listErr, watchErr: watchErr}
		s.PrependReactor("list", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.lists++
			return s.listErr != nil, nil, s.listErr
		})
		s.PrependWatchReactor("pods", func(clienttesting.Action) (bool, watch.Interface, error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.open = watch.NewRaceFreeFake()
			return true, s.open, s.watchErr
		})
		s.view = New(s, slog.New(slog.NewTextHandler(&s.log, nil)))
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { s.view.Run(ctx) })
		defer running.Wait()
		defer stop()
		pass(time.Minute)
		test(t, s)
	})
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func pod(name string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "default"},
		Spec:       corev1.PodSpec{NodeName: "a", Containers: []corev1.Container{{Name: "main"}}},
	}
}

func (s *server) refuse(listErr, watchErr error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listErr, s.watchErr = listErr, watchErr
}

func (s *server) podNames() (names []string) {
	pods, err := s.view.PodsOn(s.t.Context(), "a")
	require.NoError(s.t, err)
	for _, p := range pods {
		names = append(names, p.Name)
	}
	return names
}

func (s *server) requireGap() {
	s.t.Helper()
	require.Error(s.t, s.view.Gap(s.t.Context()))
	_, err := s.view.Pods(s.t.Context())
	require.Error(s.t, err)
}

func TestAWatchThatTheServerEndsGoesOnWithoutAList(t *testing.T) {
	withServer(t, nil, nil, func(t *testing.T, s *server) {
		for range 10 {
			s.open.Stop()
			pass(5 * time.Minute)
			assert.Equal(t, []string{"web"}, s.podNames())
		}
		s.open.Add(pod("job"))
		synctest.Wait()
		assert.Equal(t, []string{"job", "web"}, s.podNames())
		assert.Equal(t, 1, s.lists)
		assert.Empty(t, s.log.String())
	})
}

func TestThereIsAGapUntilTheFirstList(t *testing.T) {
	withServer(t, syscall.ECONNREFUSED, nil, func(t *testing.T, s *server) {
		s.requireGap()
		_, err := s.view.Nodes(t.Context())
		require.NoError(t, err, "each kind stands alone")
		assert.Equal(t, 1, strings.Count(s.log.String(), "Kubernetes cannot be read"))

		s.refuse(nil, nil)
		pass(longestPause)
		assert.Equal(t, []string{"web"}, s.podNames())
	})
}

func TestABrokenWatchIsAGapUntilTheViewHasCaughtUp(t *testing.T) {
	for name, breakWatch := range map[string]func(*server){
		"a lost connection": func(s *server) {
			s.refuse(nil, syscall.ECONNREFUSED)
			s.open.Stop()
		},
		"an expired version": func(s *server) { s.open.Error(&apierrors.NewResourceExpired("too old").ErrStatus) },
	} {
		t.Run(name, func(t *testing.T) {
			withServer(t, nil, nil, func(t *testing.T, s *server) {
				require.NoError(t, s.Tracker().Add(pod("missed")))
				breakWatch(s)
				synctest.Wait()
				s.requireGap()

				s.refuse(nil, nil)
				pass(time.Minute)
				require.NoError(t, s.view.Gap(t.Context()))
				assert.Equal(t, []string{"missed", "web"}, s.podNames())
			})
		})
	}
}

func TestWithoutTheRightToWatchEachReadIsAList(t *testing.T) {
	withServer(t, nil, apierrors.NewForbidden(corev1.Resource("pods"), "", nil), func(t *testing.T, s *server) {
		require.NoError(t, s.view.Gap(t.Context()))
		assert.Equal(t, 1, s.lists, "nothing is listed while nobody reads")
		require.NoError(t, s.Tracker().Add(pod("job")))
		assert.ElementsMatch(t, []string{"job", "web"}, s.podNames())
		pass(time.Hour)
		assert.Equal(t, 1, strings.Count(s.log.String(), "add the verb watch"))

		s.refuse(nil, nil)
		pass(rightsCheck)
		before := s.lists
		assert.Equal(t, []string{"job", "web"}, s.podNames())
		assert.Equal(t, before, s.lists, "a right that comes later is used")
	})
}

func TestOnlyAPodThatWaitsIsKeptWhole(t *testing.T) {
	withServer(t, nil, nil, func(t *testing.T, s *server) {
		waiting := pod("waiting")
		waiting.Spec.NodeName = ""
		s.open.Add(waiting)
		synctest.Wait()
		for nodeName, container := range map[string]string{"": "main", "a": ""} {
			pods, err := s.view.PodsOn(t.Context(), nodeName)
			require.NoError(t, err)
			require.Len(t, pods, 1)
			assert.Equal(t, container, pods[0].Spec.Containers[0].Name)
		}
	})
}
