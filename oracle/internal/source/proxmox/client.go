package proxmox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headroom-oracle/headroom/oracle/internal/source/remote"
)

const apiRoot = "/api2/json"

// errRefused marks an error that is about the token, and so about no single node.
var errRefused = errors.New("the token is refused")

// client makes calls with one token.
type client struct {
	conn   *remote.Conn
	header http.Header
	// user and tokenName are the parts of the token that are no secret. They are never shown all the same.
	user, tokenName string
	// patience bounds one call. Proxmox itself waits 30 seconds for a silent node.
	patience time.Duration
}

func newClient(conn *remote.Conn, token string) client {
	c := client{conn: conn, header: http.Header{"Authorization": {"PVEAPIToken=" + token}}, patience: 10 * time.Second}
	if parts := tokenForm.FindStringSubmatch(token); parts != nil {
		c.user, c.tokenName = parts[1], parts[2]
	}
	return c
}

// get returns the data of a reply. A reply without any is an error, since it would read as an empty list.
func get[Data any](ctx context.Context, c client, path string) (data Data, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	reply, err := remote.GetJSON[struct{ Data *Data }](ctx, c.conn, apiRoot+path, c.header)
	switch {
	case err != nil:
		return data, explain(err)
	case reply.Data == nil:
		return data, fmt.Errorf("the reply to %s has no data: check that the url is that of a Proxmox VE node", apiRoot+path)
	}
	return *reply.Data, nil
}

func explain(err error) error {
	status, ok := errors.AsType[remote.StatusError](err)
	switch {
	case !ok:
		return err
	case status.Code == http.StatusUnauthorized:
		return fmt.Errorf("%w (401): check its ID and secret, that it has not expired, and that its user is enabled", errRefused)
	case status.Code == http.StatusForbidden:
		return fmt.Errorf("%w, since %w: %s", errRefused, status, grantAdvice)
	case status.Code < http.StatusInternalServerError || status.Code == http.StatusNotImplemented:
		return fmt.Errorf("%w: check that the url is that of a node with Proxmox VE 8 or later", status)
	default:
		return fmt.Errorf("%w: look at that node's system log", status)
	}
}

// each does something for a few items at a time, and stops at the first error.
func each[Item any](ctx context.Context, items []Item, do func(context.Context, Item) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(remote.MostAtOnce)
	for _, item := range items {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, item)
		})
	}
	return group.Wait()
}
