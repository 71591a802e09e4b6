// Package poolcheck is the part of --check that compares a cluster's NodePools and OmniNodeClasses with Omni.
package poolcheck

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/catalog"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/defaults"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/observer"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/preflight"
)

// Options say what the adapter would add to a cluster that lacks it.
type Options struct{ InstallsCRDs, MakesDefaults bool }

// Check adds its findings to c. It lets only reads out through access, which it changes.
func Check(ctx context.Context, c *preflight.Cluster, access *rest.Config, opts Options) {
	var (
		pools       karpv1.NodePoolList
		nodeClasses v1alpha1.OmniNodeClassList
	)
	access.Wrap(observer.ReadOnly)
	kube, err := client.New(access, client.Options{})
	if err == nil {
		err = kube.List(ctx, &pools)
	}
	if err == nil {
		err = kube.List(ctx, &nodeClasses)
	}
	switch {
	case meta.IsNoMatchError(err) && opts.InstallsCRDs:
		c.Add(preflight.OK, c.Subject(), "the adapter would install the CRDs")
	case meta.IsNoMatchError(err):
		// A check often comes before the install, which brings them.
		c.Add(preflight.NotChecked, c.Subject(), "its NodePools and OmniNodeClasses, since it lacks the CRDs: run `headroom-karpenter crds --apply`")
		return
	case apierrors.IsForbidden(err):
		c.Add(preflight.Problem, c.Subject(), "the kubeconfig's user lacks rights: give it the chart's role (%v)", err)
		return
	case err != nil:
		c.Add(preflight.NotChecked, c.Subject(), "its NodePools and OmniNodeClasses: try again (%v)", err)
		return
	}
	var names []string
	for _, nodeClass := range nodeClasses.Items {
		names = append(names, nodeClass.Name)
		checkNodeClass(ctx, c, nodeClass)
	}
	for _, pool := range pools.Items {
		if ref := pool.Spec.Template.Spec.NodeClassRef; ref != nil && ref.Group == v1alpha1.Group && !slices.Contains(names, ref.Name) {
			c.Add(preflight.Problem, "NodePool "+c.Served.Name()+"/"+pool.Name,
				"there is no OmniNodeClass %q: apply it, or change nodeClassRef%s", ref.Name, preflight.Nearest(ref.Name, names))
		}
	}
	if len(pools.Items) == 0 {
		checkWithoutPool(ctx, c, kube, opts)
	}
}

func checkWithoutPool(ctx context.Context, c *preflight.Cluster, kube client.Reader, opts Options) {
	if !opts.MakesDefaults {
		c.Add(preflight.Warning, c.Subject(), "it has no NodePool, so it cannot grow: apply one")
		return
	}
	plan, err := defaults.NewPlan(ctx, kube, c.Served)
	if err != nil {
		c.Add(preflight.Problem, c.Subject(), "the adapter could make no default NodePool, because %v", err)
		return
	}
	c.Add(preflight.OK, c.Subject(), "the adapter would make a default NodePool that extends %q", plan.Extends)
}

func checkNodeClass(ctx context.Context, c *preflight.Cluster, nodeClass v1alpha1.OmniNodeClass) {
	subject, spec := "OmniNodeClass "+c.Served.Name()+"/"+nodeClass.Name, nodeClass.Spec
	// A wrong set is told once, and hides no wrong class.
	if !c.CheckSet(subject, spec.Extends) {
		spec.Extends = ""
	}
	checkClass := func(class string, resized bool) {
		c.CheckMachine(ctx, subject, fleet.Spec{Class: class, Extends: spec.Extends}, resized)
	}
	for _, term := range spec.Sized {
		checkClass(term.Base, true)
	}
	for _, term := range spec.Shapes {
		checkClass(term.Base, true)
	}
	for _, term := range spec.Classes {
		classes := catalog.ClassesOf(c.Served.Fleet(), term)
		if len(classes) == 0 {
			c.Add(preflight.Problem, subject, "no class in Omni has the labels %s: see `omnictl get machineclasses -o yaml`", labels.Set(term.MatchLabels))
		}
		for _, class := range classes {
			checkClass(class, false)
		}
	}
}
