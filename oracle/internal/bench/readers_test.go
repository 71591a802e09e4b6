package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api/client"
	pb "github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/figures"
)

const (
	rounds = 5
	// span is for how long each thing is measured in a round.
	span = 2 * time.Second
	// grantSpacing makes grants arrive at any point of a reader's work, and not only while the last grant's core is still free.
	grantSpacing = 5 * time.Millisecond

	explainPath  = "/v1/explain/small?cluster=cluster-0&count=10"
	forecastPath = "/v1/forecast"
	machinesPath = "/v1/machines"
)

// call copies the reply to body, and returns the milliseconds that it took.
func (o oracle) call(method, path, payload string, body io.Writer) float64 {
	began := time.Now()
	request, err := http.NewRequest(method, o.url+path, strings.NewReader(payload))
	if !assert.NoError(o.b, err) {
		return 0
	}
	reply, err := http.DefaultClient.Do(request)
	if !assert.NoError(o.b, err) {
		return 0
	}
	defer reply.Body.Close()
	_, err = io.Copy(body, reply.Body)
	assert.NoError(o.b, err)
	assert.Less(o.b, reply.StatusCode, 300, path)
	return time.Since(began).Seconds() * 1e3
}

func fetch[T any](o oracle, method, path, payload string) (reply T, millis float64) {
	var body strings.Builder
	millis = o.call(method, path, payload, &body)
	require.NoError(o.b, json.Unmarshal([]byte(body.String()), &reply))
	return reply, millis
}

// timeOf is the median of the milliseconds that a question takes.
func (o oracle) timeOf(path string) float64 {
	var millis []float64
	for began := time.Now(); time.Since(began) < span/2; {
		millis = append(millis, o.call(http.MethodGet, path, "", io.Discard))
	}
	return figures.Percentile(millis, 50)
}

// timesOfGrants releases each hold before the next, and times only the grants.
func (o oracle) timesOfGrants() (millis []float64) {
	for began := time.Now(); time.Since(began) < span; time.Sleep(grantSpacing) {
		hold, took := fetch[restv1.Reservation](o, http.MethodPost, "/v1/reservations", `{"class": "small", "count": 1, "cluster": "`+granted+`"}`)
		millis = append(millis, took)
		o.call(http.MethodDelete, "/v1/reservations/"+hold.ID, "", io.Discard)
	}
	return millis
}

// reader works until ctx ends, and counts its answers.
type reader func(ctx context.Context, answers *atomic.Int64)

// asking puts one question again and again, without a pause.
func (o oracle) asking(path string) reader {
	return func(ctx context.Context, answers *atomic.Int64) {
		for ctx.Err() == nil {
			o.call(http.MethodGet, path, "", io.Discard)
			answers.Add(1)
		}
	}
}

// crowdOf runs one reader many times at once.
func crowdOf(count int, read reader) reader {
	return func(ctx context.Context, answers *atomic.Int64) {
		var running sync.WaitGroup
		for range count {
			running.Go(func() { read(ctx, answers) })
		}
		running.Wait()
	}
}

// watching has a stream for each cluster, each on a connection of its own.
func (o oracle) watching(ctx context.Context, answers *atomic.Int64) {
	var streams sync.WaitGroup
	defer streams.Wait()
	for i := range o.clusters {
		streams.Go(func() {
			c, err := client.New(client.Config{Address: o.grpcAddress})
			if !assert.NoError(o.b, err) {
				return
			}
			defer c.Close()
			stream, err := c.Watch(ctx, &pb.WatchRequest{Cluster: clusterName(i)})
			for err == nil {
				if _, err = stream.Recv(); err == nil {
					answers.Add(1)
				}
			}
			assert.Error(o.b, ctx.Err(), "a stream ended: %v", err)
		})
	}
}

// beside times grants while some readers work. It also returns the answers that each got in a second.
func (o oracle) beside(readers ...reader) (millis, rates []float64) {
	ctx, stop := context.WithCancel(o.b.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	answers := make([]atomic.Int64, len(readers))
	for i, read := range readers {
		running.Go(func() { read(ctx, &answers[i]) })
	}
	time.Sleep(span / 4)
	for i := range answers {
		answers[i].Store(0)
	}
	millis = o.timesOfGrants()
	for i := range answers {
		rates = append(rates, float64(answers[i].Load())/span.Seconds())
	}
	return millis, rates
}

// requireHardQuestions keeps the site from becoming an easy one unnoticed.
func (o oracle) requireHardQuestions() {
	explanation, _ := fetch[restv1.Explanation](o, http.MethodGet, explainPath, "")
	require.NotEmpty(o.b, explanation.WouldHaveToGo, explanation.Summary)
	clusters, _ := fetch[restv1.ClusterList](o, http.MethodGet, "/v1/clusters", "")
	debts := 0
	for _, cluster := range clusters.Clusters {
		debts += len(cluster.Debts)
	}
	require.Greater(o.b, debts, o.clusters/4)
}

func BenchmarkGrantsBesideReaders(b *testing.B) {
	o := startOracle(b, 100)
	o.requireHardQuestions()
	explaining, forecasting := o.asking(explainPath), o.asking(forecastPath)
	var f figures.Table
	for range rounds {
		idle := o.timesOfGrants()
		median, slow := f.Add("Grant alone, ms", figures.Percentile(idle, 50)), f.Add("  90th percentile, ms", figures.Percentile(idle, 90))
		measure := func(name string, readers ...reader) {
			millis, rates := o.beside(readers...)
			f.Add("Grant beside "+name+", ratio", figures.Percentile(millis, 50)/median)
			f.Add("  ratio of the 90th percentiles beside "+name, figures.Percentile(millis, 90)/slow)
			for i, rate := range rates {
				f.Add(fmt.Sprint("  answers/s of reader ", i+1, " among ", name), rate)
			}
		}
		measure("explain", explaining)
		measure("20 callers of explain", crowdOf(20, explaining))
		measure("forecast", forecasting)
		measure("100 watchers", o.watching)
		measure("all three", explaining, forecasting, o.watching)
	}
	f.Print(b)
}

func BenchmarkAGrowingSite(b *testing.B) {
	quarter, whole := startOracle(b, 25), startOracle(b, 100)
	quarter.requireHardQuestions()
	whole.requireHardQuestions()
	var f figures.Table
	for range rounds {
		measure := func(name string, millis func(oracle) float64) float64 {
			took := f.Add(name+", ms", millis(whole))
			f.Add("  "+name+", against a quarter of the site", took/millis(quarter))
			return took
		}
		listing := measure("Listing the machines", func(o oracle) float64 { return o.timeOf(machinesPath) })
		explaining := measure("Explain", func(o oracle) float64 { return o.timeOf(explainPath) })
		f.Add("  Explain, against listing the machines", explaining/listing)
		measure("Forecast", func(o oracle) float64 { return o.timeOf(forecastPath) })
		measure("Grant", func(o oracle) float64 { return figures.Percentile(o.timesOfGrants(), 50) })
	}
	f.Print(b)
}
