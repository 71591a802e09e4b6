package preflight

import (
	"context"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/credential"
)

// Target is a cluster that the adapter is to serve.
type Target struct {
	adapter.Access
	// Link is the Oracle of Access.
	Link *adapter.OracleLink
	// Credentials are those that only this cluster has.
	Credentials credential.Ring
	// KubeFromOmni says that Omni gives the access to Kubernetes, in place of Access.Kube.
	KubeFromOmni bool
	// KubeIsGuess says that nobody named Access.Kube for this check. If it is wrong, the set-up may still be right.
	KubeIsGuess bool
	// More is the adapter's own part. It is called only for a cluster that Omni has.
	More func(context.Context, *Cluster)
}

// Cluster is the check of one cluster that Omni has.
type Cluster struct {
	Findings
	// Served answers from the one read of Omni. None of its parts runs.
	Served *adapter.Cluster
	// HasKube says that Kubernetes answers, and is this cluster.
	HasKube bool
	// ViaOmni is the access that Omni gave, if it was asked for one. It has all rights, so only read with it.
	ViaOmni *rest.Config

	// oracle is nil unless it answers.
	oracle *adapter.OracleLink
}

// Subject names the cluster in a finding.
func (c *Cluster) Subject() string { return "cluster " + c.Served.Name() }

func (c *Check) cluster(ctx context.Context, target Target) Findings {
	subject, cluster := "cluster "+target.Name, &Cluster{}
	cluster.AddExpiries(subject, target.Credentials)
	if cluster.AskOracle(ctx, subject, target.Link) {
		cluster.oracle = target.Link
		if !c.opts.Observe {
			cluster.checkRightToScale(ctx, subject, target)
		}
	}
	if !c.HasOmni {
		cluster.Add(NotChecked, subject, "its name, sets, classes and Kubernetes, which all need Omni")
		return cluster.Findings
	}
	if known := c.adapter.Fleet.ClusterNames(); !slices.Contains(known, target.Name) {
		cluster.Add(Problem, subject, "Omni has no such cluster: see `omnictl get clusters`%s", Nearest(target.Name, known))
		return cluster.Findings
	}
	if target.KubeFromOmni {
		cluster.ViaOmni, target.Kube = c.accessFromOmni(ctx, &cluster.Findings, target.Name)
	} else if target.Kube == nil && !target.KubeIsGuess {
		cluster.Add(Warning, subject, "there is no access to its Kubernetes, so no demand is reported and no machine is handed over: "+
			"give a kubeconfig, or inCluster, or accessFromOmni")
	}
	c.mu.Lock()
	cluster.Served = c.adapter.AddCluster(target.Access)
	c.mu.Unlock()
	if cluster.Served.IsLocked() {
		cluster.Add(Warning, subject, "it is locked in Omni: run `omnictl cluster unlock %s` to let it scale", target.Name)
	}
	if target.Kube != nil {
		cluster.checkKubernetes(ctx, target)
	}
	target.More(ctx, cluster)
	return cluster.Findings
}
