package nutanix

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/headroom-oracle/headroom/internal/sleep"
	"github.com/headroom-oracle/headroom/oracle/internal/source/remote"
)

const (
	callTimeout = 20 * time.Second
	// mostCalls bounds one read, retries included.
	mostCalls = 1000

	// A busy Prism Central is asked mostTries times. The pause starts at firstPause and doubles, unless it names one.
	mostTries  = 3
	firstPause = time.Second
	// A pause above longestWait ends the read. Later reads keep to it, for up to longestPause.
	longestWait  = 10 * time.Second
	longestPause = 5 * time.Minute
	// passwordPause follows a refused password, since failed logins can lock a user out.
	passwordPause = 5 * time.Minute
)

// client makes the calls of one session, one at a time.
type client struct {
	conn  *remote.Conn
	login remote.Login
	now   func() time.Time

	// calls counts those of the current read.
	calls int
	// Until pausedUntil, each call fails with pausedBy and is not sent.
	pausedUntil time.Time
	pausedBy    error
}

func (c *client) header() http.Header {
	header := http.Header{"Accept": {"application/json"}}
	if c.login.User == "" {
		header.Set("X-Ntnx-Api-Key", c.login.Secret)
	} else {
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(c.login.User+":"+c.login.Secret)))
	}
	return header
}

// get makes one call, and repeats it while Prism Central is busy.
func get[Reply any](ctx context.Context, c *client, path string, query url.Values) (reply Reply, err error) {
	if c.now().Before(c.pausedUntil) {
		return reply, c.pausedBy
	}
	for try := 1; ; try++ {
		if c.calls++; c.calls > mostCalls {
			return reply, fmt.Errorf("a read takes over %d calls: limit the login's role to the clusters that the provider builds on", mostCalls)
		}
		callCtx, cancel := context.WithTimeout(ctx, callTimeout)
		reply, err = remote.GetJSON[Reply](callCtx, c.conn, path+"?"+query.Encode(), c.header())
		cancel()
		refusal, isRefused := errors.AsType[remote.StatusError](err)
		if !isRefused {
			return reply, err
		}
		err = c.explain(refusal)
		if refusal.Code == http.StatusUnauthorized && c.login.User != "" {
			c.pause(passwordPause, err)
		}
		if !isBusy(refusal.Code) {
			return reply, err
		}
		pause := pauseAfter(refusal, try)
		if try == mostTries || pause > longestWait {
			c.pause(pause, err)
			return reply, err
		}
		if !sleep.For(ctx, pause) {
			return reply, err
		}
	}
}

func (c *client) pause(length time.Duration, reason error) {
	c.pausedUntil, c.pausedBy = c.now().Add(length), reason
}

func isBusy(code int) bool {
	return code == http.StatusTooManyRequests || code == http.StatusServiceUnavailable
}

func pauseAfter(refusal remote.StatusError, try int) time.Duration {
	seconds, err := strconv.ParseUint(refusal.Header.Get("Retry-After"), 10, 32)
	if err != nil {
		return firstPause << (try - 1)
	}
	return min(time.Duration(seconds)*time.Second, longestPause)
}

// explain adds the next step. It leaves out the reply's body, which may repeat what was sent.
func (c *client) explain(refusal remote.StatusError) error {
	var advice string
	switch code := refusal.Code; {
	case code == http.StatusUnauthorized && c.login.User == "":
		advice = "the API key is wrong, revoked or expired, so put a valid one in apiKeyFile"
	case code == http.StatusUnauthorized:
		advice = "the user or password is wrong, or the user is locked, so check username and passwordFile"
	case code == http.StatusForbidden:
		advice = "the login may not read that, so " + grantAdvice
	case code == http.StatusTooManyRequests:
		advice = "Prism Central limits the rate of calls, so raise pollInterval, and give the oracle a login of its own"
	case code >= http.StatusInternalServerError:
		advice = "Prism Central is busy or failing, so check its health"
	default:
		advice = "check that the url is that of Prism Central and not of a cluster's Prism Element, and that it has the v4.0 API"
	}
	return fmt.Errorf("%w: %s", refusal, advice)
}

// refusalOf returns the status code of a call that Prism Central answered with an error.
func refusalOf(err error) (code int, isRefused bool) {
	refusal, isRefused := errors.AsType[remote.StatusError](err)
	return refusal.Code, isRefused
}
