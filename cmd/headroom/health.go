package main

import (
	"cmp"
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/internal/cli"
)

func newHealthCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "health [ADDRESS]",
		Short:   "Exit with 0 if an oracle takes connections, for containers without a shell",
		Long:    "Connect to ADDRESS (default $HEADROOM_LISTEN, or " + defaultListen + "). It needs no token or certificate.",
		Example: "  headroom health\n  headroom health 127.0.0.1:8480",
		Args:    atMost(1),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dialer := net.Dialer{Timeout: probeTimeout}
		address := argumentOr(args, cmp.Or(getenv("HEADROOM_LISTEN"), defaultListen))
		conn, err := dialer.DialContext(cmd.Context(), "tcp", address)
		if err != nil {
			return cli.WithCode(exitUnavailable, fmt.Errorf("%w: see the oracle's log", err))
		}
		return conn.Close()
	}
	return cmd
}
