// Package config reads the adapter's file.
package config

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"

	"github.com/headroom-oracle/headroom/adapters/clusterautoscaler/internal/provider"
	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/userfile"
)

const (
	maxClusters = 100
	maxGroups   = 200
	// defaultPriorityCutoff is the default of the autoscaler's flag expendable-pods-priority-cutoff.
	defaultPriorityCutoff = -10
)

// Config is a checked file, with the files that it names read.
type Config struct {
	Omni          omniconn.Config
	Timeouts      adapter.Timeouts
	MetricsListen string
	Clusters      []Cluster
}

// Cluster is one listener.
type Cluster struct {
	adapter.Access
	// Link is the Oracle of Access.
	Link *adapter.OracleLink
	// Credentials are the cluster's own, which are all but the Omni key. They follow their files while they run.
	Credentials credential.Ring
	Listen      string
	// TLS is nil on loopback without certificates.
	TLS    *tls.Config
	Groups []provider.Group
	// PriorityCutoff is the least priority of a pod that counts as demand.
	PriorityCutoff int32
	// AccessFromOmni says that Kube, which is nil so far, is to come from Omni.
	AccessFromOmni bool
	// AutoscalerKubeconfig is the file that is then kept fresh for the autoscaler, if any.
	AutoscalerKubeconfig string
}

type file struct {
	Oracle        adapter.OracleSection `yaml:"oracle"`
	Omni          adapter.OmniSection   `yaml:"omni"`
	Timeouts      adapter.Timeouts      `yaml:"timeouts"`
	MetricsListen string                `yaml:"metricsListen"`
	Clusters      []clusterSection      `yaml:"clusters"`
}

type clusterSection struct {
	Name            string         `yaml:"name"`
	Listen          string         `yaml:"listen"`
	TLS             *tlsSection    `yaml:"tls"`
	OracleTokenFile string         `yaml:"oracleTokenFile"`
	Kubeconfig      string         `yaml:"kubeconfig"`
	InCluster       bool           `yaml:"inCluster"`
	TrustNodeNames  bool           `yaml:"trustNodeNames"`
	PriorityCutoff  *int32         `yaml:"priorityCutoff"`
	Groups          []groupSection `yaml:"groups"`

	AccessFromOmni       bool   `yaml:"accessFromOmni"`
	AutoscalerKubeconfig string `yaml:"autoscalerKubeconfig"`
}

// Load reports the mistakes of every section, each with its line. It makes no connection.
func Load(path string) (Config, error) {
	var f file
	doc, err := userfile.Load(path, &f)
	if err != nil {
		return Config{}, err
	}
	if len(f.Clusters) == 0 || len(f.Clusters) > maxClusters {
		return Config{}, doc.Errorf("clusters", "needs 1 to %d entries, each with a name and its groups", maxClusters)
	}
	config := Config{Timeouts: f.Timeouts, MetricsListen: cmp.Or(f.MetricsListen, "127.0.0.1:8087")}
	config.Omni, err = f.Omni.Load(doc)
	errs := []error{err}
	if _, err := hostOf(config.MetricsListen); err != nil {
		errs = append(errs, doc.Errorf("metricsListen", "%w", err))
	}
	for i, section := range f.Clusters {
		at := fmt.Sprintf("clusters[%d]", i)
		cluster, err := section.load(doc, at, f.Oracle)
		switch {
		case slices.ContainsFunc(config.Clusters, func(c Cluster) bool { return c.Name == cluster.Name }):
			err = doc.Errorf(at+".name", "cluster %q is listed twice: merge its groups", cluster.Name)
		case slices.ContainsFunc(config.Clusters, func(c Cluster) bool { return collide(c.Listen, cluster.Listen) }):
			err = doc.Errorf(at+".listen", "%s is taken by another cluster: give each its own port", cluster.Listen)
		case slices.ContainsFunc(config.Clusters, cluster.sharesKubeconfigWith):
			err = doc.Errorf(at+".autoscalerKubeconfig", "is another cluster's too: give each its own file")
		}
		config.Clusters, errs = append(config.Clusters, cluster), append(errs, err)
	}
	return config, errors.Join(errs...)
}

func (s clusterSection) load(doc *userfile.Document, at string, oracle adapter.OracleSection) (c Cluster, err error) {
	c = Cluster{
		Access:         adapter.Access{Name: s.Name, TrustNodeNames: s.TrustNodeNames},
		Listen:         cmp.Or(s.Listen, "127.0.0.1:8086"),
		PriorityCutoff: defaultPriorityCutoff,
		AccessFromOmni: s.AccessFromOmni,
	}
	if s.PriorityCutoff != nil {
		c.PriorityCutoff = *s.PriorityCutoff
	}
	if err := fleet.CheckClusterName(s.Name); err != nil {
		return c, doc.Errorf(at+".name", "%w", err)
	}
	var ofListener, ofKube credential.Ring
	if c.TLS, ofListener, err = s.TLS.load(doc, at, c.Listen); err != nil {
		return c, err
	}
	if c.Kube, ofKube, err = s.kube(doc); err != nil {
		return c, doc.Errorf(at+".kubeconfig", "%w", err)
	}
	if c.AutoscalerKubeconfig, err = s.autoscalerKubeconfig(doc); err != nil {
		return c, doc.Errorf(at+".autoscalerKubeconfig", "%w", err)
	}
	if len(s.Groups) > maxGroups {
		return c, doc.Errorf(at+".groups", "has over %d entries: merge some", maxGroups)
	}
	for i, section := range s.Groups {
		at := fmt.Sprintf("%s.groups[%d]", at, i)
		group, err := section.load(doc, at)
		if err != nil {
			return c, err
		}
		if slices.ContainsFunc(c.Groups, func(g provider.Group) bool { return g.Group == group.Group }) {
			return c, doc.Errorf(at+".name", "group %q is listed twice: rename one", group.Group)
		}
		c.Groups = append(c.Groups, group)
	}
	oracle.TokenFile = cmp.Or(s.OracleTokenFile, oracle.TokenFile)
	if c.Link, err = oracle.Dial(doc); err != nil {
		return c, err
	}
	c.Oracle, c.Credentials = c.Link, slices.Concat(c.Link.Credentials, ofKube, ofListener)
	return c, nil
}
