package main

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/oracle"
)

func newSnapshotCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot",
		Short: "Print what the oracle sees, to report a wrong answer",
		Long: `Print what the oracle sees as JSON, without secrets, with every name replaced and with
notes and errors left out. Sizes, times and the time zone stay. What each class is now
called goes to standard error.

capacity, machines, explain, clusters, claims and plan answer from such a file with --snapshot.`,
		Example: `  headroom snapshot > snapshot.json
  headroom capacity --snapshot snapshot.json`,
		Args: atMost(0),
	}
	keepNames := cmd.Flags().Bool("keep-names", false, "leave names, notes and errors in")
	return asClient(cmd, getenv, func(ctx context.Context, c client, _ []string) error {
		text, err := c.snapshot(ctx)
		var classes map[string]string
		if err == nil && !*keepNames {
			text, classes, err = oracle.Anonymize(text)
		}
		if err != nil {
			return err
		}
		if _, err := c.stdout.Write(text); err != nil {
			return err
		}
		return show(printer{stdout: cmd.ErrOrStderr()}, classes, func(p *page, classes map[string]string) {
			for _, class := range slices.Sorted(maps.Keys(classes)) {
				p.linef("Class %s is called %s.", class, classes[class])
			}
		})
	})
}

func (c client) snapshot(ctx context.Context) (json.RawMessage, error) {
	return ask[json.RawMessage](func() (*http.Response, error) { return c.api.GetSnapshot(ctx) })
}

// replay returns a client of an oracle in this process, which answers from a snapshot.
func replay(text []byte, change oracle.WhatIf) (*restv1.Client, error) {
	handler, err := oracle.Replay(text, change)
	if err != nil {
		return nil, err
	}
	return restv1.NewClient("http://localhost", restv1.WithHTTPClient(inProcess{handler}))
}

type inProcess struct{ http.Handler }

func (h inProcess) Do(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	request.RemoteAddr = "127.0.0.1:0"
	h.ServeHTTP(recorder, request)
	response := recorder.Result()
	response.Request = request
	return response, nil
}
