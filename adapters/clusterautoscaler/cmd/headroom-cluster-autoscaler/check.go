package main

import (
	"context"
	"fmt"
	"io"

	"github.com/headroom-oracle/headroom/adapters/clusterautoscaler/internal/config"
	"github.com/headroom-oracle/headroom/adapters/clusterautoscaler/internal/provider"
	"github.com/headroom-oracle/headroom/internal/preflight"
)

func printGroups(out io.Writer, cfg config.Config) {
	for _, cluster := range cfg.Clusters {
		fmt.Fprintf(out, "cluster %s on %s\n", cluster.Name, cluster.Listen)
		for _, g := range cluster.Groups {
			fmt.Fprintf(out, "  group %s: %d to %d, class %q, extends %q, labels %v, %d taints\n",
				g.Group, g.Min, g.Max, g.Class, g.Extends, g.Labels, len(g.Taints))
		}
	}
}

// check asks whether each of the file's clusters and groups could be served.
func check(ctx context.Context, cfg config.Config, observe bool) preflight.Findings {
	var targets []preflight.Target
	for _, cluster := range cfg.Clusters {
		targets = append(targets, preflight.Target{
			Access: cluster.Access, Link: cluster.Link, Credentials: cluster.Credentials, KubeFromOmni: cluster.AccessFromOmni,
			More: func(ctx context.Context, c *preflight.Cluster) { checkGroups(ctx, c, cluster.Groups) },
		})
	}
	run := preflight.Start(ctx, cfg.Omni, cfg.Timeouts, observe)
	run.Clusters(ctx, targets...)
	return run.Findings
}

func checkGroups(ctx context.Context, c *preflight.Cluster, configured []provider.Group) {
	annotated := provider.AnnotatedGroups(c.Served, configured)
	if len(configured)+len(annotated) == 0 {
		c.Add(preflight.Warning, c.Subject(), "it has no group, so it cannot grow: add one under groups")
	}
	for _, g := range append(annotated, configured...) {
		subject := "group " + c.Served.Name() + "/" + g.Group
		if err := g.Problem(); err != nil {
			c.Add(preflight.Problem, subject, "%v", err)
		} else {
			c.CheckMachine(ctx, subject, g.Spec, false)
		}
	}
}
