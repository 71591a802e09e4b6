package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/footprint"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/poolcheck"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/supervisor"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/preflight"
)

func printSummary(out io.Writer, cfg config) {
	if cfg.servesAll() {
		fmt.Fprintf(out, "all annotated clusters, with Omni at %s\n", cfg.omni)
	} else {
		fmt.Fprintf(out, "cluster %s, with Omni at %s\n", cfg.cluster, cfg.omni)
	}
}

// check asks whether the file's cluster, or each annotated one, could be served.
func check(ctx context.Context, cfg config, kubeconfig string, observe bool) preflight.Findings {
	view := footprint.NewView()
	run := preflight.Start(ctx, cfg.omni, cfg.timeouts, observe, view.Tables()...)
	run.AddExpiries("oracle", cfg.oracle.Credentials)
	if cfg.servesAll() {
		checkAll(ctx, run, cfg, view.Clusters())
	} else {
		checkOne(ctx, run, cfg, kubeconfig)
	}
	return run.Findings
}

func checkOne(ctx context.Context, run *preflight.Check, cfg config, kubeconfig string) {
	// The default access may be that of whoever runs the check, and not the adapter's.
	target := preflight.Target{Access: cfg.access(cfg.cluster), Link: cfg.oracle, KubeIsGuess: kubeconfig == ""}
	access, credentials, err := renewableKubeAccess(kubeconfig)
	if err == nil {
		target.Kube, err = kubernetes.NewForConfig(access)
	}
	switch {
	case err != nil && target.KubeIsGuess:
		run.Add(preflight.NotChecked, "cluster "+cfg.cluster, "its Kubernetes, NodePools and OmniNodeClasses: %v", err)
	case err != nil:
		run.Add(preflight.Problem, "cluster "+cfg.cluster, "%v", err)
	case !target.KubeIsGuess:
		target.Credentials = credentials
	}
	if err != nil {
		target.Kube, target.KubeIsGuess = nil, true
	}
	target.More = func(ctx context.Context, c *preflight.Cluster) {
		if c.HasKube {
			poolcheck.Check(ctx, c, rest.CopyConfig(access), poolcheck.Options{})
		}
	}
	run.Clusters(ctx, target)
}

func checkAll(ctx context.Context, run *preflight.Check, cfg config, clusters []footprint.Cluster) {
	served, refused := supervisor.WouldServe(clusters)
	for _, name := range slices.Sorted(maps.Keys(refused)) {
		run.Add(preflight.Problem, "cluster "+name, "%s", refused[name])
	}
	if len(served) == 0 {
		run.AskOracle(ctx, "oracle", cfg.oracle)
	}
	if len(served) == 0 && run.HasOmni {
		run.Add(preflight.Warning, "clusters", `none would be served: give one the annotation %s: "true"`, omniconn.AnnotationAutoscale)
	}
	var targets []preflight.Target
	for _, name := range slices.Sorted(maps.Keys(served)) {
		targets = append(targets, preflight.Target{
			Access: cfg.access(name), Link: cfg.oracle, KubeFromOmni: true,
			More: func(ctx context.Context, c *preflight.Cluster) {
				if c.HasKube {
					poolcheck.Check(ctx, c, c.ViaOmni, poolcheck.Options{InstallsCRDs: true, MakesDefaults: !served[name].DefaultsSettled})
				}
			},
		})
	}
	run.Clusters(ctx, targets...)
}
