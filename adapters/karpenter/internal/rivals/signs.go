// Package rivals finds the other autoscalers of a cluster, by what they leave visible in Kubernetes and Omni.
//
// It relies on nothing that the first release did not do already.
package rivals

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/footprint"
)

const (
	karpenterLease   = "karpenter-leader-election"
	autoscalerLease  = "cluster-autoscaler"
	autoscalerStatus = "cluster-autoscaler-status"
	// Cluster Autoscaler writes the time into its status at each scan, which is every ten seconds.
	annotationUpdated = "cluster-autoscaler.kubernetes.io/last-updated"
	updatedFormat     = "2006-01-02 15:04:05.999999999 -0700 MST"
	statusLifetime    = time.Minute
	// clockSkew is how far two clocks may differ. Omni allows as much.
	clockSkew = 5 * time.Minute
)

// Found says what shows each kind of rival. A field is empty if nothing does.
type Found struct{ Karpenter, ClusterAutoscaler string }

// sign is something that a running autoscaler writes again and again.
type sign struct {
	what    string
	version string
	written time.Time
	// lifetime is how long it may go unwritten while its writer runs. It is zero if that has signed off.
	lifetime time.Duration
}

// sighting is when a version of a sign was first seen.
type sighting struct {
	version string
	at      time.Time
}

// Lookout watches one cluster's signs. It is not safe for concurrent use.
type Lookout struct {
	kube  client.Reader
	clock clock.PassiveClock
	seen  map[string]sighting
}

// NewLookout takes a client without a cache.
func NewLookout(kube client.Reader, clock clock.PassiveClock) *Lookout {
	return &Lookout{kube: kube, clock: clock, seen: map[string]sighting{}}
}

// Look reads the signs in every namespace. foreign is the newest machine that the other adapter has in Omni.
func (l *Lookout) Look(ctx context.Context, foreign footprint.Machine) (found Found, err error) {
	ofKarpenter, err := l.leases(ctx, karpenterLease)
	if err != nil {
		return found, err
	}
	ofAutoscaler, err := l.leases(ctx, autoscalerLease)
	if err != nil {
		return found, err
	}
	statuses, err := l.statuses(ctx)
	if err != nil {
		return found, err
	}
	ofAutoscaler = append(ofAutoscaler, statuses...)

	if what := l.liveOf(ofKarpenter); what != "" {
		found.Karpenter = "another Karpenter " + what
	}
	if what := l.liveOf(ofAutoscaler); what != "" {
		found.ClusterAutoscaler = "a Cluster Autoscaler " + what
	} else if foreign.Set != "" && !signedOffAfter(ofAutoscaler, foreign.Created) {
		found.ClusterAutoscaler = fmt.Sprintf("the Cluster Autoscaler adapter has machines here, such as %s, and no Lease shows that it has stopped "+
			"(if it has, drain their nodes and delete their sets in Omni)", foreign.Set)
	}
	return found, nil
}

// liveOf describes a sign whose writer may still run. It goes by whether the sign changes, since clocks may differ.
func (l *Lookout) liveOf(signs []sign) (what string) {
	now := l.clock.Now()
	for _, s := range signs {
		last, known := l.seen[s.what]
		switch {
		case !known && now.Sub(s.written) > clockSkew+s.lifetime:
			last = sighting{s.version, s.written}
		case !known || last.version != s.version:
			last = sighting{s.version, now}
		}
		l.seen[s.what] = last
		if now.Sub(last.at) < s.lifetime {
			what = s.what
		}
	}
	return what
}

// signedOffAfter says whether the autoscaler that left these signs can be the one that made a machine then.
// If it cannot, there is one that leaves no signs, and nothing will show when that stops.
func signedOffAfter(signs []sign, made time.Time) bool {
	for _, s := range signs {
		if s.written.Add(clockSkew).After(made) {
			return true
		}
	}
	return false
}

func (l *Lookout) leases(ctx context.Context, name string) (signs []sign, err error) {
	var list coordinationv1.LeaseList
	if err := l.kube.List(ctx, &list, client.MatchingFields{"metadata.name": name}); err != nil {
		return nil, fmt.Errorf("list Leases: %w", err)
	}
	for _, lease := range list.Items {
		s := sign{what: "holds the Lease " + lease.Namespace + "/" + name, version: lease.ResourceVersion}
		if lease.Spec.RenewTime != nil {
			s.written = lease.Spec.RenewTime.Time
		}
		if ptr.Deref(lease.Spec.HolderIdentity, "") != "" {
			s.lifetime = time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
		}
		signs = append(signs, s)
	}
	return signs, nil
}

func (l *Lookout) statuses(ctx context.Context) (signs []sign, err error) {
	var list corev1.ConfigMapList
	if err := l.kube.List(ctx, &list, client.MatchingFields{"metadata.name": autoscalerStatus}); err != nil {
		return nil, fmt.Errorf("list ConfigMaps: %w", err)
	}
	for _, status := range list.Items {
		written, err := time.Parse(updatedFormat, status.Annotations[annotationUpdated])
		if err != nil {
			written = status.CreationTimestamp.Time
		}
		signs = append(signs, sign{
			what:    "writes the ConfigMap " + status.Namespace + "/" + autoscalerStatus,
			version: status.ResourceVersion, written: written, lifetime: statusLifetime,
		})
	}
	return signs, nil
}
