package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/cli"
)

// client is one run of a command that calls an oracle.
type client struct {
	api *restv1.Client
	printer
}

// asClient gives cmd the flags that all clients share, and makes it call run.
func asClient(cmd *cobra.Command, getenv environment, run func(context.Context, client, []string) error) *cobra.Command {
	conn := &connection{getenv: getenv}
	conn.addFlags(cmd)
	format := cli.NewChoice("table", "table", "json")
	format.AddTo(cmd, "output", "o", "format of the answer")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, err := conn.resolve()
		if err != nil {
			return cli.WithCode(cli.ExitUsage, err)
		}
		api, err := restv1.NewClient(target.url.String(), restv1.WithHTTPClient(target))
		if err != nil {
			return err
		}
		out := printer{stdout: cmd.OutOrStdout(), json: format.String() == "json"}
		return run(cmd.Context(), client{api: api, printer: out}, args)
	}
	return cmd
}
