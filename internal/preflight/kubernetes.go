package preflight

import (
	"context"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/headroom-oracle/headroom/internal/kubeaccess"
	"github.com/headroom-oracle/headroom/internal/omniconn"
)

// tokenLifetime is short, since the token has all rights.
const tokenLifetime = 2 * time.Minute

// accessFromOmni reads as the installer, because granting lesser rights would be a write. It returns nil if it adds a finding.
func (c *Check) accessFromOmni(ctx context.Context, f *Findings, cluster string) (*rest.Config, kubernetes.Interface) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	config, err := kubeaccess.New(c.opts.Dial, cluster, kubeaccess.Installer(), tokenLifetime, c.opts.Log).Config(ctx)
	var kube kubernetes.Interface
	if err == nil {
		config.Timeout = patience
		kube, err = kubernetes.NewForConfig(config)
	}
	switch {
	case omniconn.IsDenial(err):
		f.Add(Problem, "cluster "+cluster, "%v", err)
	case err != nil:
		f.Add(NotChecked, "cluster "+cluster, "its Kubernetes: %v", err)
	default:
		return config, kube
	}
	return nil, nil
}

// checkKubernetes compares the Nodes with Omni's machines, as the adapter does.
func (c *Cluster) checkKubernetes(ctx context.Context, target Target) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	nodes, readErr := c.Served.Kube.Direct.Nodes(ctx)
	var doubt error
	if readErr == nil {
		doubt = c.Served.Identity.Compare(nodes)
	}
	wrong, preface := Problem, ""
	if target.KubeIsGuess {
		wrong, preface = NotChecked, "its Kubernetes, since no --kubeconfig is given and the default will not do: "
	}
	switch {
	case doubt != nil:
		c.Add(wrong, c.Subject(), "%s%v", preface, doubt)
	case readErr == nil:
		c.HasKube = true
		c.Add(OK, c.Subject(), "its Kubernetes answers, and has the Nodes that Omni knows")
	case target.KubeFromOmni:
		c.Add(NotChecked, c.Subject(), "its Kubernetes, which does not answer through Omni: check the cluster there (%v)", readErr)
	case apierrors.IsUnauthorized(readErr), strings.Contains(readErr.Error(), "x509:"):
		c.Add(wrong, c.Subject(), "%sKubernetes and the kubeconfig do not trust each other: make a new kubeconfig (%v)", preface, readErr)
	case apierrors.IsForbidden(readErr):
		c.Add(wrong, c.Subject(), "%sthe kubeconfig's user lacks rights: give it the chart's role (%v)", preface, readErr)
	default:
		c.Add(NotChecked, c.Subject(), "its Kubernetes, which does not answer: check the kubeconfig's server and the network (%v)", readErr)
	}
}
