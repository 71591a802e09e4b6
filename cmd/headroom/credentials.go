package main

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/api/restv1"
)

func newCredentialsCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "credentials",
		Short:   "Show when the keys and certificates of the oracle and the adapters expire",
		Example: "  headroom credentials\n  headroom credentials -o json | jq '.credentials[] | select(.due)'",
		Args:    atMost(0),
	}
	return asClient(cmd, getenv, func(ctx context.Context, c client, _ []string) error {
		return fetch(c, drawCredentials, func() (*http.Response, error) { return c.api.ListCredentials(ctx) })
	})
}

func drawCredentials(p *page, list restv1.CredentialList) {
	if len(list.Credentials) == 0 {
		p.linef("No key or certificate is in use.")
		return
	}
	var rows [][]string
	for _, c := range list.Credentials {
		var expires, left string
		var notes []string
		if c.ExpiresAt != nil {
			expires, left = c.ExpiresAt.Local().Format(time.DateOnly), "expired"
			if span := c.ExpiresAt.Sub(p.now); span > 0 {
				left = formatSpan(span)
			}
		}
		if c.Due {
			notes = append(notes, "renew it: "+c.Advice)
		}
		if c.Refused != "" {
			notes = append(notes, "a change was refused: "+c.Refused)
		}
		rows = append(rows, []string{c.Name, c.Holder, cmp.Or(c.Host, strings.Join(c.Clusters, ",")), expires, left, strings.Join(notes, "; ")})
	}
	p.table([]string{"CREDENTIAL", "USED BY", "FOR", "EXPIRES", "LEFT", "NOTE"}, rows)
}
