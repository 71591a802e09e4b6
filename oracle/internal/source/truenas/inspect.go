package truenas

import (
	"context"
	"encoding/json"
	"regexp"
	"time"

	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

var writingRole = regexp.MustCompile(`"(FULL_ADMIN|VM_WRITE|POOL_WRITE|DATASET_WRITE)"`)

// Inspection is one read of a host, with what only a check-up needs.
type Inspection struct {
	View model.HostView
	// Certificate is zero without TLS.
	Certificate Certificate
	// KeyExpiry is zero if the key has none, or the host did not say.
	KeyExpiry credential.Expiry
	// Skew is how far the host's clock is ahead; nil if it did not say.
	Skew *time.Duration
	// CanWrite is nil if the host did not say what the key may do.
	CanWrite *bool
}

// Inspect connects, takes a memory sample, reads once and hangs up. It is for a source that does not run.
func (s *Source) Inspect(ctx context.Context) (in Inspection, err error) {
	account, trust := s.credentials.account.Get(), s.credentials.trust.Get()
	socket, err := s.dial(ctx, trust)
	if err != nil {
		return in, err
	}
	in.Certificate = certificateOf(socket, trust)
	w := s.newWatch()
	c := newConn(ctx, socket, s.limits, account.key, w.heard)
	w.conn = c
	defer c.close()
	if err := login(c, account.username, account.key); err != nil {
		return in, err
	}
	clock, err := ask[struct {
		Now struct {
			Millis int64 `json:"$date"`
		} `json:"datetime"`
	}](c, "system.info")
	if err == nil && clock.Now.Millis > 0 {
		in.Skew = new(time.Until(time.UnixMilli(clock.Now.Millis)))
	}
	me, err := ask[struct {
		Privilege struct {
			Roles json.RawMessage `json:"roles"`
		} `json:"privilege"`
	}](c, "auth.me")
	if err == nil && len(me.Privilege.Roles) > 0 {
		in.CanWrite = new(writingRole.Match(me.Privilege.Roles))
	}
	in.KeyExpiry, _ = askKeyExpiry(c, account.key)
	w.startSampling()
	view, err := w.readHost()
	if err != nil {
		return in, err
	}
	w.addLiveMemory(&view)
	in.View = view
	return in, nil
}
