package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/bytesize"
)

func newClaimsCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{Use: "claims", Short: "List the claims that have not ended", Example: "  headroom claims", Args: atMost(0)}
	return asReader(cmd, getenv, func(ctx context.Context, c client, _ []string) error {
		return fetch(c, drawClaims, func() (*http.Response, error) { return c.api.ListClaims(ctx) })
	})
}

func newUnclaimCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "unclaim ID",
		Short:   "End a claim",
		Example: `  headroom unclaim "$(headroom claims -o json | jq -r '.claims[0].id')"`,
		Args:    cobra.MatchAll(atLeastOne("give a claim's ID: 'headroom claims' lists them"), atMost(1)),
	}
	return asClient(cmd, getenv, func(ctx context.Context, c client, args []string) error {
		return fetch(c, func(p *page, claim restv1.Claim) { p.linef("Claim %s has ended.", claim.ID) },
			func() (*http.Response, error) { return c.api.DeleteClaim(ctx, args[0]) })
	})
}

func drawClaims(p *page, list restv1.ClaimList) {
	if len(list.Claims) == 0 {
		p.linef("Nothing is claimed.")
		return
	}
	var rows [][]string
	timezone := list.Claims[0].Timezone
	for _, c := range list.Claims {
		rows = append(rows, []string{
			c.ID, c.State, claimedRoom(c), formatMoment(c.From, timezone), formatMoment(c.Until, timezone), c.Owner, c.Note, c.Waiting,
		})
	}
	p.table([]string{"ID", "STATE", "ROOM", "FROM (" + timezone + ")", "UNTIL", "TOKEN", "NOTE", "WAITING"}, rows)
}

func claimedRoom(c restv1.Claim) string {
	if c.Cluster == "" {
		return fmt.Sprintf("%s on host %s", bytesize.Format(c.Memory), placeOf(c.Host, c.Node))
	}
	return fmt.Sprintf("%d of class %s in cluster %s", c.Count, c.Class, c.Cluster)
}

func claimWindow(c restv1.Claim) string {
	return fmt.Sprintf("from %s until %s (%s)", formatMoment(c.From, c.Timezone), formatMoment(c.Until, c.Timezone), c.Timezone)
}

// formatMoment writes a time in the oracle's time zone.
func formatMoment(at time.Time, timezone string) string {
	const layout = "Mon 02 Jan 15:04"
	zone, err := time.LoadLocation(timezone)
	if err != nil {
		return at.UTC().Format(layout + " MST")
	}
	return at.In(zone).Format(layout)
}
