package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/cli"
)

const claimPollInterval = 500 * time.Millisecond

var errWaitTimedOut = errors.New("--wait-timeout has passed")

// claimWaiter follows one claim until it is met.
type claimWaiter struct {
	client
	// progress is standard error, so that standard output has only the outcome.
	progress printer
	// claim is as the oracle last showed it.
	claim restv1.Claim
	// outage is why the oracle cannot be asked, or nil while it can.
	outage error
}

// run shows the claim as it was last seen, also if the wait fails, so that a script has its ID.
// A timeout of 0 waits for as long as the claim lasts.
func (w *claimWaiter) run(ctx context.Context, timeout time.Duration) error {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, errWaitTimedOut)
		defer cancel()
	}
	w.report(drawClaim)
	err := w.wait(ctx)
	if err != nil && !w.json {
		return err
	}
	return errors.Join(err, show(w.printer, w.claim, drawClaim))
}

func (w *claimWaiter) wait(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return w.giveUp(context.Cause(ctx))
		case <-time.After(claimPollInterval):
		}
		switch err := w.poll(ctx); {
		case err != nil:
			return err
		case w.claim.EndedAt != nil && w.claim.State == "released":
			return cli.WithCode(exitConflict, fmt.Errorf("claim %s was ended by an admin while this waited: see 'headroom events --kind claim-ended'", w.claim.ID))
		case w.claim.EndedAt != nil:
			return cli.WithCode(exitConflict, fmt.Errorf("claim %s has expired while this waited: see 'headroom clusters' for what stays, or claim for longer", w.claim.ID))
		case w.claim.Met:
			return nil
		}
	}
}

// poll asks for the claim once. An oracle that is away is no error while the claim lasts, since it has stored the claim.
func (w *claimWaiter) poll(ctx context.Context) error {
	latest, err := ask[restv1.Claim](func() (*http.Response, error) { return w.api.GetClaim(ctx, w.claim.ID) })
	switch {
	case err == nil:
		hasNews := w.outage != nil || latest.Waiting != w.claim.Waiting || machineNames(latest.Drains) != machineNames(w.claim.Drains)
		w.claim, w.outage = latest, nil
		if hasNews && !latest.Met && latest.EndedAt == nil {
			w.report(drawClaimProgress)
		}
		return nil
	case ctx.Err() != nil:
		return w.giveUp(context.Cause(ctx))
	case cli.Code(err) != exitUnavailable:
		return fmt.Errorf("%w\n%s", err, w.howToEnd())
	case time.Now().After(w.claim.Until):
		return fmt.Errorf("claim %s has expired while the oracle was away: %w", w.claim.ID, err)
	}
	if w.outage == nil {
		w.report(func(p *page, _ restv1.Claim) { p.linef("The oracle is away, and the wait goes on: %s", err) })
	}
	w.outage = err
	// Of several oracles, another may lead by now.
	if api, err := w.reconnect(ctx); err == nil {
		w.api = api
	}
	return nil
}

func (w *claimWaiter) giveUp(cause error) error {
	switch {
	case !errors.Is(cause, errWaitTimedOut):
		return fmt.Errorf("interrupted\n%s", w.howToEnd())
	case w.outage != nil:
		return fmt.Errorf("%w, and the oracle is away: %w\n%s", cause, w.outage, w.howToEnd())
	}
	return cli.WithCode(exitNoRoom, fmt.Errorf("%w, and the claim is not met: %s\n%s", cause, w.claim.Waiting, w.howToEnd()))
}

func (w *claimWaiter) howToEnd() string {
	return fmt.Sprintf("The claim stands, and machines may still be drained for it. To end it, run: headroom unclaim %s", w.claim.ID)
}

func (w *claimWaiter) report(draw func(*page, restv1.Claim)) {
	_ = show(w.progress, w.claim, draw) // The wait matters more than its progress.
}
