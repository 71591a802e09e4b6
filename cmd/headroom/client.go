package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/userfile"
	"github.com/headroom-oracle/headroom/oracle"
)

// client is one run of a command that calls an oracle.
type client struct {
	api *restv1.Client
	// reconnect looks for the leading oracle again.
	reconnect func(context.Context) (*restv1.Client, error)
	printer
}

type clientRun = func(context.Context, client, []string) error

// asClient gives cmd the flags that all clients share, and makes it call run.
func asClient(cmd *cobra.Command, getenv environment, run clientRun) *cobra.Command {
	conn := &connection{getenv: getenv}
	conn.addFlags(cmd)
	out := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		c := client{printer: out(), reconnect: conn.open}
		if file := cmd.Flags().Lookup("snapshot"); file != nil && file.Changed {
			c.api, err = openSnapshot(file.Value.String())
		} else {
			c.api, err = conn.open(cmd.Context())
		}
		if err != nil {
			return cli.WithCode(cli.ExitUsage, err)
		}
		return run(cmd.Context(), c, args)
	}
	return cmd
}

// asReader is asClient for a command that only reads. It adds --snapshot, to answer from a file.
func asReader(cmd *cobra.Command, getenv environment, run clientRun) *cobra.Command {
	cmd.Flags().String("snapshot", "", "answer from this `file` of 'headroom snapshot', with no oracle")
	return asClient(cmd, getenv, run)
}

func openSnapshot(path string) (*restv1.Client, error) {
	text, err := userfile.ReadUpTo(path, maxReplySize)
	if err != nil {
		return nil, err
	}
	api, err := replay([]byte(text), oracle.WhatIf{})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return api, nil
}

// fetch makes one call and shows its reply.
func fetch[T any](c client, draw func(*page, T), call func() (*http.Response, error)) error {
	value, err := ask[T](call)
	if err != nil {
		return c.showRefusal(err)
	}
	return show(c.printer, value, draw)
}
