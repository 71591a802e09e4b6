package faults

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api/client"
	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/test/harness"
)

var soakRounds = flag.Int("soak", 4, "rounds of the soak, of 1,000 grants each")

// memoryCap limits the data segment to 512 MiB, so that the oracle dies if it buffers what it should refuse.
var memoryCap = []string{"/bin/sh", "-c", `ulimit -d 524288; exec "$@"`, "sh"}

func vastNAS(t *testing.T) *nassim.NAS {
	return harness.StartNAS(t, nassim.Config{Memory: 64 * nassim.TiB, Cores: 8192, Pools: []nassim.Pool{{Name: "tank", Size: 1000 * nassim.TiB}}})
}

func send(t *testing.T, method, url string, body io.Reader, header ...string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(t.Context(), method, url, body)
	require.NoError(t, err)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	return http.DefaultClient.Do(request)
}

func statusOf(t *testing.T, method, url, body string) int {
	reply, err := send(t, method, url, strings.NewReader(body))
	require.NoError(t, err)
	defer reply.Body.Close()
	_, _ = io.Copy(io.Discard, reply.Body)
	return reply.StatusCode
}

func TestLimitsRefuseUnderAMemoryCap(t *testing.T) {
	oracle := harness.StartOracle(t, vastNAS(t), "", memoryCap...)
	oracle.Await("/readyz", http.StatusOK)
	reservations := oracle.URL + "/v1/reservations"

	chunk, endless := bytes.Repeat([]byte(" "), 1<<20), make([]io.Reader, 2048)
	for i := range endless {
		endless[i] = bytes.NewReader(chunk)
	}
	if reply, err := send(t, http.MethodPost, reservations, io.MultiReader(endless...)); err == nil { // It may hang up first.
		assert.Equal(t, http.StatusRequestEntityTooLarge, reply.StatusCode)
		require.NoError(t, reply.Body.Close())
	}
	assert.Equal(t, http.StatusBadRequest, statusOf(t, http.MethodPost, reservations, `{"note": `+strings.Repeat("[", 1<<19)))

	for n := 1; n <= 65; n++ {
		stream, err := send(t, http.MethodGet, oracle.URL+"/v1/events", nil, "Accept", "text/event-stream")
		require.NoError(t, err)
		defer stream.Body.Close()
		require.Equal(t, n == 65, stream.StatusCode == http.StatusTooManyRequests)
	}

	var callers sync.WaitGroup
	for range 16 {
		callers.Go(func() {
			for range 10_000 / 16 {
				assert.Equal(t, http.StatusCreated, statusOf(t, http.MethodPost, reservations, fmt.Sprintf(`{"class": "small", "count": 1, "note": "%01024d"}`, 0)))
			}
		})
	}
	callers.Wait()
	assert.Equal(t, http.StatusTooManyRequests, statusOf(t, http.MethodPost, reservations, `{"class": "small", "count": 1}`))
	assert.Equal(t, http.StatusOK, statusOf(t, http.MethodGet, reservations+"?limit=10000", ""))

	require.NoError(t, os.Truncate(filepath.Join(oracle.Dir, "classes.yaml"), 4<<30))
	oracle.AwaitOutput("is larger than 2 MiB")
	oracle.Await("/capacity/small", http.StatusOK)
	assert.Zero(t, oracle.Terminate(), "open streams do not hold up a shutdown")
}

func TestACallerInALoopIsRefused(t *testing.T) {
	t.Parallel()
	oracle := harness.StartOracle(t, harness.StartNAS(t, nassim.Config{}), "rateLimit: 20")
	oracle.Await("/capacity", http.StatusTooManyRequests)
	oracle.Await("/capacity", http.StatusOK)
}

// The store keeps ended reservations for a day, so its size is soaked on a fake clock, in the service's tests.
func TestSoak(t *testing.T) {
	nas := harness.StartNAS(t, nassim.Config{})
	oracle := harness.StartOracle(t, nas, "")
	var memory, goroutines []float64
	for round := range *soakRounds {
		oracle.Await("/readyz", http.StatusOK)
		caller, err := client.New(client.Config{Address: oracle.GRPC})
		require.NoError(t, err)
		for i := range 1000 {
			reply, err := caller.Reserve(t.Context(), &headroomv1.ReserveRequest{Class: "small", Count: 1, IdempotencyKey: fmt.Sprint(round, "-", i)})
			require.NoError(t, err)
			_, err = caller.Release(t.Context(), &headroomv1.ReleaseRequest{Id: reply.GetReservation().GetId()})
			require.NoError(t, err)
			oracle.Get(fmt.Sprintf("/capacity/nothing-%d-%d", round, i))
			if i%100 == 0 {
				_, err = caller.Watch(t.Context(), &headroomv1.WatchRequest{Cluster: fmt.Sprint("cluster-", round, i)})
				require.NoError(t, err)
			}
		}
		require.NoError(t, caller.Close())
		nas.DropConnections()
		time.Sleep(time.Second)
		_, metrics := oracle.Get("/metrics")
		count, err := strconv.ParseFloat(regexp.MustCompile(`(?m)^go_goroutines (\d+)`).FindStringSubmatch(metrics)[1], 64)
		require.NoError(t, err)
		memory, goroutines = append(memory, oracle.AnonymousMiB()), append(goroutines, count)
	}
	t.Logf("anonymous MiB by round: %.0f; goroutines: %.0f", memory, goroutines)
	assert.Less(t, goroutines[len(goroutines)-1], goroutines[0]+15, "each round opens ten streams, so a leak would show")
}
