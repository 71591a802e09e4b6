package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/headroom-oracle/headroom/api/client"
	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/userfile"
)

type config struct {
	cluster        string
	omni           omniconn.Config
	oracle         *client.Client
	timeouts       adapter.Timeouts
	trustNodeNames bool
}

func loadConfig(path string) (config, error) {
	var file struct {
		Cluster        string                `yaml:"cluster"`
		Oracle         adapter.OracleSection `yaml:"oracle"`
		Omni           adapter.OmniSection   `yaml:"omni"`
		Timeouts       adapter.Timeouts      `yaml:"timeouts"`
		TrustNodeNames bool                  `yaml:"trustNodeNames"`
	}
	doc, err := userfile.Load(path, &file)
	if err != nil {
		return config{}, err
	}
	cfg := config{cluster: file.Cluster, timeouts: file.Timeouts, trustNodeNames: file.TrustNodeNames}
	var errs [3]error
	if err := fleet.CheckClusterName(file.Cluster); err != nil {
		errs[0] = doc.Errorf("cluster", "%w", err)
	}
	cfg.omni, errs[1] = file.Omni.Load(doc)
	cfg.oracle, errs[2] = file.Oracle.Dial(doc)
	return cfg, errors.Join(errs[:]...)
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
