package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/cli"
)

func newClaimCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "claim",
		Short: "Have clusters give room back, for a VM or for another cluster",
		Long: `Claim room for a time. Clusters that have opted in with reclaim give back what they have borrowed.

With --memory, the room is for something that Omni does not make, such as a VM that you start by hand.
With --cluster, --class and --count, that cluster's guarantee and limit rise to so many machines.

A time of day, such as 09:00, is the next such time in the oracle's time zone.`,
		Example: `  headroom claim --memory 16Gi --ttl 2h --dry-run
  headroom claim --memory 16Gi --ttl 2h --wait && echo "start the VM"
  headroom claim --cluster batch --class etl --count 8 --until 09:00`,
		Args: atMost(0),
	}
	var request restv1.ClaimRequest
	flags := cmd.Flags()
	memory := flags.String("memory", "", "the `size` of the VM that is to start, such as 16Gi")
	flags.StringVar(&request.Host, "host", "", "`name` of the host for --memory, where there are several")
	flags.StringVar(&request.Node, "node", "", "`name` of the node for --memory, on a host that has several (default one that has room)")
	flags.StringVar(&request.Cluster, "cluster", "", "`name` of the cluster that the room is for")
	flags.StringVar(&request.Class, "class", "", "`name` of the class of that cluster's machines")
	count := flags.Int("count", 0, "how many machines that cluster is to have room for, with those that it has")
	flags.StringVar(&request.From, "from", "", "the `time` at which it starts, written as --until is (default now)")
	flags.StringVar(&request.Until, "until", "", "the `time` at which it ends, such as 09:00 or '2027-01-31 18:00'")
	flags.StringVar(&request.TTL, "ttl", "", "how long it lasts from its start, as a `duration` such as 2h")
	flags.StringVar(&request.Note, "note", "", "`text` that tells others what the room is for")
	key := flags.String("idempotency-key", "", "a retry with this `key` returns the same claim (default random)")
	dryRun := flags.Bool("dry-run", false, "say what would be drained, and claim nothing")
	wait := flags.Bool("wait", false, "return only when the claim is met")
	waitTimeout := flags.Duration("wait-timeout", 0, "stop waiting after this long (default until the claim ends)")
	cmd.MarkFlagsOneRequired("memory", "cluster")
	cmd.MarkFlagsMutuallyExclusive("memory", "cluster")
	cmd.MarkFlagsRequiredTogether("cluster", "class", "count")
	cmd.MarkFlagsOneRequired("ttl", "until")
	cmd.MarkFlagsMutuallyExclusive("ttl", "until")

	return asClient(cmd, getenv, func(ctx context.Context, c client, _ []string) error {
		params := restv1.CreateClaimParams{IdempotencyKey: given(cmd, "idempotency-key", *key)}
		switch {
		case params.IdempotencyKey != nil && (strings.TrimSpace(*key) == "" || !isHeaderText(*key)):
			return cli.Usagef("--idempotency-key must be one line of ASCII, such as a job's ID")
		case *dryRun && *wait:
			return cli.Usagef("--dry-run makes no claim to wait for: leave out one of --dry-run and --wait")
		case flags.Changed("wait-timeout") && (!*wait || *waitTimeout <= 0):
			return cli.Usagef("--wait-timeout needs --wait, and a time such as 15m")
		case *dryRun:
			params.DryRun = dryRun
		case params.IdempotencyKey == nil:
			params.IdempotencyKey = new(rand.Text())
		}
		request.Count = given(cmd, "count", *count)
		if flags.Changed("memory") {
			request.Memory = &restv1.Size{}
			if err := request.Memory.FromSizeWithUnit(*memory); err != nil {
				return err
			}
		}

		claim, err := ask[restv1.Claim](func() (*http.Response, error) { return c.api.CreateClaim(ctx, &params, request) })
		switch {
		case errors.Is(err, errNoAnswer) && !*dryRun:
			return fmt.Errorf("%w\nThe claim may have been made. To find out, repeat the command with --idempotency-key %q",
				err, *params.IdempotencyKey)
		case err != nil:
			return c.showRefusal(err)
		case *dryRun:
			return show(c.printer, claim, drawClaimDryRun)
		case *wait && !claim.Met:
			waiter := claimWaiter{client: c, progress: printer{stdout: cmd.ErrOrStderr()}, claim: claim}
			return waiter.run(ctx, *waitTimeout)
		}
		return show(c.printer, claim, drawClaim)
	})
}

func drawClaimDryRun(p *page, claim restv1.Claim) {
	p.linef("This would claim %s, %s.", claimedRoom(claim), claimWindow(claim))
	if claim.Waiting != "" {
		p.linef("It would wait: %s", claim.Waiting)
	}
	if len(claim.Drains) == 0 {
		p.linef("Nothing would be drained.")
	} else {
		p.linef("These would be drained:")
		drawMachines(p, restv1.MachineList{Machines: claim.Drains})
	}
	p.linef("Nothing was claimed.")
	drawWarnings(p, claim.Warnings)
}

func drawClaim(p *page, claim restv1.Claim) {
	p.linef("Claim %s is for %s, %s.", claim.ID, claimedRoom(claim), claimWindow(claim))
	drawClaimProgress(p, claim)
	drawWarnings(p, claim.Warnings)
}

func drawClaimProgress(p *page, claim restv1.Claim) {
	switch {
	case claim.EndedAt != nil:
		p.linef("It has ended.")
	case claim.Met && claim.Cluster == "":
		p.linef("It is met: a VM of that size can be started now.")
	case claim.Met:
		p.linef("It is met: the cluster has that room now.")
	default:
		p.linef("It is not met yet: %s", claim.Waiting)
	}
	if len(claim.Drains) > 0 {
		p.linef("Still to be drained: %s", machineNames(claim.Drains))
	}
}
