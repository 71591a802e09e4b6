package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/footprint"
	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/userfile"
)

const (
	// annotatedClusters is the one value of the key clusters.
	annotatedClusters = "annotated"
	defaultListen     = "127.0.0.1:7482"
)

// configFile is the adapter's file as it is written.
type configFile struct {
	Cluster        string                `yaml:"cluster"`
	Clusters       []string              `yaml:"clusters"`
	Listen         string                `yaml:"listen"`
	Oracle         adapter.OracleSection `yaml:"oracle"`
	Omni           adapter.OmniSection   `yaml:"omni"`
	Timeouts       adapter.Timeouts      `yaml:"timeouts"`
	TrustNodeNames bool                  `yaml:"trustNodeNames"`
}

type config struct {
	// cluster is empty in a file for all annotated clusters. Only such a file has listen.
	cluster        string
	listen         string
	omni           omniconn.Config
	oracle         *adapter.OracleLink
	timeouts       adapter.Timeouts
	trustNodeNames bool
}

func loadConfig(path string) (config, error) {
	var file configFile
	doc, err := userfile.Load(path, &file)
	if err != nil {
		return config{}, err
	}
	cfg := config{cluster: file.Cluster, timeouts: file.Timeouts, trustNodeNames: file.TrustNodeNames}
	var errs [3]error
	cfg.listen, errs[0] = file.checkClusters(doc)
	cfg.omni, errs[1] = file.Omni.Load(doc)
	cfg.oracle, errs[2] = file.Oracle.Dial(doc)
	return cfg, errors.Join(errs[:]...)
}

func (c config) adapterOptions(observe bool, log *slog.Logger) adapter.Options {
	return adapter.Options{Owner: footprint.Owner, Dial: adapter.AsOperator(c.omni), Timeouts: c.timeouts, Observe: observe, Log: log}
}

// access lacks the cluster's Kubernetes.
func (c config) access(cluster string) adapter.Access {
	return adapter.Access{Name: cluster, Oracle: c.oracle, TrustNodeNames: c.trustNodeNames}
}

// servesAll says whether the file is for all annotated clusters.
func (c config) servesAll() bool { return c.cluster == "" }

// checkClusters checks the keys that say which clusters are served. It returns the address to listen on, if there is one.
func (f configFile) checkClusters(doc *userfile.Document) (listen string, err error) {
	const both = "give `cluster: NAME` for one cluster, or `clusters: annotated` for all that have the annotation"
	switch {
	case f.Cluster == "" && f.Clusters == nil:
		return "", doc.Errorf("cluster", "is missing: "+both)
	case f.Cluster != "" && f.Clusters != nil:
		return "", doc.Errorf("clusters", "cannot stand beside cluster: "+both)
	case f.Cluster != "" && f.Listen != "":
		return "", doc.Errorf("listen", "goes only with `clusters: annotated`: for one cluster, set METRICS_PORT and HEALTH_PROBE_PORT")
	case f.Cluster != "":
		if err := fleet.CheckClusterName(f.Cluster); err != nil {
			return "", doc.Errorf("cluster", "%w", err)
		}
		return "", nil
	case len(f.Clusters) != 1 || !strings.EqualFold(f.Clusters[0], annotatedClusters):
		return "", doc.Errorf("clusters", "takes no names: "+both)
	}
	listen = cmp.Or(f.Listen, defaultListen)
	_, port, splitErr := net.SplitHostPort(listen)
	if number, err := strconv.ParseUint(port, 10, 16); splitErr != nil || err != nil || number == 0 {
		return "", doc.Errorf("listen", "%.80q is not an address: write host:port, such as %s", listen, defaultListen)
	}
	return listen, nil
}

// useKarpenterFlags leaves args where Karpenter looks for them. It tries them first, since Karpenter panics at a mistake.
func useKarpenterFlags(cmd *cobra.Command, args []string) error {
	if level := cmd.Flag("log-level"); level.Changed {
		args = append([]string{"--log-level", strings.Replace(level.Value.String(), "warn", "error", 1)}, args...)
	}
	os.Args = append([]string{os.Args[0]}, args...)
	var trial options.Options
	flags := &options.FlagSet{FlagSet: flag.NewFlagSet("Karpenter", flag.ContinueOnError)}
	trial.AddFlags(flags)
	if err := trial.Parse(flags, args...); err != nil {
		return cli.Usagef("%w", err)
	}
	return nil
}

// kubeAccess names the file in $KUBECONFIG, which is where controller-runtime looks.
func kubeAccess(kubeconfig string) (*rest.Config, error) {
	if kubeconfig != "" {
		if err := userfile.CheckSecretPath(kubeconfig); err != nil {
			return nil, fmt.Errorf("--kubeconfig: %w", err)
		}
		if err := os.Setenv("KUBECONFIG", kubeconfig); err != nil {
			return nil, err
		}
	}
	access, err := ctrl.GetConfig()
	if err != nil {
		return nil, fmt.Errorf("there is no access to a cluster: give --kubeconfig, or run in a pod (%w)", err)
	}
	return access, nil
}
