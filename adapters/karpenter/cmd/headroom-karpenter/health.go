package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/userfile"
)

const (
	healthTimeout = 5 * time.Second
	longestPage   = 1 << 20
)

func newHealthCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "health --config FILE",
		Short: "Print the state of each cluster, for a file with `clusters: annotated`",
		Long: `Ask the running adapter for the state of each cluster. The exit code is 0 if it answers
and has read Omni. A cluster that is down does not change that.`,
		Example: "  headroom-karpenter health --config karpenter.yaml",
		Args:    cobra.NoArgs,
	}
	path := cmd.Flags().String("config", "", "the configuration `file`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *path == "" {
			return cli.Usagef("--config is missing: name the adapter's file")
		}
		address, err := healthAddress(*path)
		if err != nil {
			return err
		}
		return printHealth(cmd.Context(), address, cmd.OutOrStdout())
	}
	return cmd
}

// healthAddress reads none of the keys that the file names.
func healthAddress(path string) (string, error) {
	var file configFile
	doc, err := userfile.Load(path, &file)
	if err != nil {
		return "", err
	}
	listen, err := file.checkClusters(doc)
	if err != nil {
		return "", err
	}
	if listen == "" {
		return "", doc.Errorf("cluster", "an adapter for one cluster has Karpenter's own health check: ask for /healthz on port 8081")
	}
	if host, port, _ := net.SplitHostPort(listen); host == "" || net.ParseIP(host).IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", port), nil
	}
	return listen, nil
}

func printHealth(ctx context.Context, address string, out io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/readyz", nil)
	if err != nil {
		return err
	}
	// This transport takes no proxy from the environment.
	direct := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: healthTimeout}
	response, err := direct.Do(request)
	if err != nil {
		return fmt.Errorf("the adapter does not answer at %s: see its log (%w)", address, err)
	}
	defer response.Body.Close()
	if _, err := io.Copy(out, io.LimitReader(response.Body, longestPage)); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return errors.New("the adapter is not ready: see its log")
	}
	return nil
}
