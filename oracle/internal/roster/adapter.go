// Package roster knows which clusters should have an adapter, and when each was last heard.
package roster

import (
	"fmt"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/internal/credential"
)

// State says whether an adapter is heard. States are stored, and part of the API.
type State string

// The states.
const (
	// Awaited is that of a cluster that should have an adapter, until one is heard or missed.
	Awaited State = "awaited"
	Heard   State = "heard"
	Silent  State = "silent"
	// Stopped means that an admin has said that it is not missed.
	Stopped State = "stopped"
)

// Report is what an adapter says of itself. That of an adapter of the first release is zero.
type Report struct {
	Kind    string `json:"kind,omitempty"`
	Version string `json:"version,omitempty"`
	// ByAnnotation says that it serves the cluster only while that has the annotation, or machines of its own.
	ByAnnotation bool `json:"byAnnotation,omitempty"`
	// Trouble says why it cannot scale the cluster.
	Trouble     string              `json:"-"`
	Credentials []credential.Status `json:"-"`
}

// Adapter is what is known of one cluster's adapter. Its JSON is the stored form.
type Adapter struct {
	Cluster string `json:"cluster"`
	State   State  `json:"state"`
	// HeardAt is zero if it has never been heard.
	HeardAt time.Time `json:"heardAt,omitzero"`
	Report

	awaitedSince time.Time
}

// Subject names it for people.
func (a Adapter) Subject() string {
	return strings.Join(strings.Fields("the "+a.Kind+" adapter of cluster "+a.Cluster), " ")
}

// SilenceWarning is empty unless it is silent.
func (a Adapter) SilenceWarning(zone *time.Location) string {
	const advice = "so the cluster neither grows nor gives room back: " +
		"see the adapter's log, or run `headroom forget-adapter %s` if it was stopped on purpose"
	switch {
	case a.State != Silent:
		return ""
	case a.HeardAt.IsZero():
		return fmt.Sprintf("cluster %s has the annotation headroom.dev/autoscale or an adapter's machines, but no adapter has been heard, "+advice,
			a.Cluster, a.Cluster)
	default:
		return fmt.Sprintf("%s has been silent since %s, "+advice, a.Subject(), a.HeardAt.In(zone).Format("2006-01-02 15:04 MST"), a.Cluster)
	}
}

// TroubleWarning is empty unless it has said that it cannot scale.
func (a Adapter) TroubleWarning() string {
	if a.Trouble == "" {
		return ""
	}
	return fmt.Sprintf("%s cannot scale it: %s", a.Subject(), a.Trouble)
}

// mute drops what is true only while the adapter goes on saying it.
func (a *Adapter) mute(state State) { a.State, a.Trouble, a.Credentials = state, "", nil }
