package main

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/footprint"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/link"
	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/kubeconfig"
)

// credentials are those that the file names. They follow their files while they run.
func (c config) credentials() credential.Ring {
	return slices.Concat(credential.Ring{c.omni.Key}, c.oracle.Credentials)
}

// renewableKubeAccess is kubeAccess that follows its files. A pod's own token needs none of that: client-go renews it.
func renewableKubeAccess(path string) (*rest.Config, credential.Ring, error) {
	access, err := kubeAccess(path)
	if err != nil {
		return nil, nil, err
	}
	if _, err := rest.InClusterConfig(); err == nil && os.Getenv(clientcmd.RecommendedConfigPathEnvVar) == "" {
		return access, nil, nil
	}
	file, err := kubeconfig.Follow(ctrl.GetConfig, clientcmd.NewDefaultClientConfigLoadingRules().Precedence...)
	if err != nil {
		return nil, nil, err
	}
	return file.Config(), credential.Ring{file}, nil
}

// announcer tells the oracle of each cluster that the supervisor serves. Its children do not, since one that cannot start could not say why.
func (c config) announcer(log *slog.Logger) func(context.Context, string, func() link.Status) {
	return func(ctx context.Context, cluster string, status func() link.Status) {
		c.oracle.Scales(cluster)
		adapter.Presence{
			Oracle: c.oracle, Cluster: cluster, Kind: footprint.Owner, ByAnnotation: true, Credentials: c.credentials(),
			Standing: func() (string, bool) { return standingOf(status()) },
		}.Run(ctx, log.With("cluster", cluster))
	}
}

// standingOf leaves it to the other autoscaler to be heard while a child yields. A cluster that someone has locked is no trouble.
func standingOf(status link.Status) (trouble string, inCharge bool) {
	switch {
	case status.State == link.Yielding, status.State == link.Left:
		return "", false
	case status.State.IsTrouble() && !strings.Contains(status.Reason, fleet.ErrLocked.Error()):
		return status.Reason, true
	}
	return "", true
}
