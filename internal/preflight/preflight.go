// Package preflight is an adapter's --check. It asks Omni, the oracle and Kubernetes whether the adapter could work, and writes nothing.
//
// Only an answer can make a Problem. A service that gives none makes a finding NotChecked.
package preflight

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/internal/omniconn"
)

const (
	// patience bounds the wait for Omni, and the first call to the oracle and to Kubernetes.
	patience = 10 * time.Second
	// clusterPatience bounds all questions about the clusters, which are asked side by side.
	clusterPatience = 3 * patience
)

// Check is one run.
type Check struct {
	Findings
	// HasOmni says that Omni has been read.
	HasOmni bool

	opts adapter.Options
	// mu guards the adding of clusters to adapter.
	mu      sync.Mutex
	adapter *adapter.Adapter
}

// Start reads Omni, and fills the other tables too. With observe, the check is for an adapter that only reads.
func Start(ctx context.Context, omni omniconn.Config, timeouts adapter.Timeouts, observe bool, others ...omniconn.AnyTable) *Check {
	const subject = "omni"
	c := &Check{opts: adapter.Options{Dial: adapter.AsOperator(omni), Timeouts: timeouts, Observe: observe, Log: slog.New(slog.DiscardHandler)}}
	c.AddExpiries(subject, credential.Ring{omni.Key})
	var err error
	if c.adapter, err = adapter.New(c.opts); err != nil {
		c.Add(Problem, subject, "%v", err)
		return c
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	role, err := c.adapter.Fleet.ReadOnce(ctx, others...)
	c.HasOmni = err == nil
	switch {
	case omniconn.IsDenial(err):
		c.Add(Problem, subject, "%v", err)
	case err != nil && ctx.Err() != nil:
		c.Add(NotChecked, subject, "the key, and every cluster, set and class: %s did not answer in %s: check the endpoint and the network", omni, patience)
	case err != nil:
		c.Add(NotChecked, subject, "the key, and every cluster, set and class: %v", err)
	case role == "":
		c.Add(NotChecked, subject, "the key's role, which Omni does not give: see that `omnictl serviceaccount list` shows Operator")
	case role == omniconn.Operator, role == omniconn.Reader && observe:
		c.Add(OK, subject, "%s answers, and the key has the %s role", omni, role)
	case role == omniconn.Reader:
		c.Add(Problem, subject, "the key has the Reader role, so it can add no machine: %s", makeOperatorKey)
	default:
		c.Add(Warning, subject, "the key has the role %q, and the adapter needs only Operator: %s", role, makeOperatorKey)
	}
	return c
}

const makeOperatorKey = "use one made with `omnictl serviceaccount create NAME --use-user-role=false --role Operator`"

// Clusters checks them side by side, and adds their findings in order.
func (c *Check) Clusters(ctx context.Context, targets ...Target) {
	results := make([]Findings, len(targets))
	var running sync.WaitGroup
	for i, target := range targets {
		running.Go(func() { results[i] = c.clusterInTime(ctx, target) })
	}
	running.Wait()
	c.Findings = append(c.Findings, slices.Concat(results...)...)
}

// clusterInTime does not rely on the context alone: a kubeconfig can name a login program, which ignores that.
func (c *Check) clusterInTime(ctx context.Context, target Target) (findings Findings) {
	ctx, cancel := context.WithTimeout(ctx, clusterPatience)
	defer cancel()
	done := make(chan Findings, 1)
	go func() { done <- c.cluster(ctx, target) }()
	select {
	case findings = <-done:
	case <-time.After(clusterPatience + time.Second):
		findings.Add(NotChecked, "cluster "+target.Name, "all of it, since there was no answer in %s: see whether its kubeconfig waits for a login", clusterPatience)
	}
	return findings
}
