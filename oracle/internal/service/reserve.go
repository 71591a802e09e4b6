package service

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/roster"
)

// MaxKeyLength bounds an idempotency key, in bytes.
const MaxKeyLength = 255

// ReserveOptions say how a request for a reservation or a claim is to be handled.
type ReserveOptions struct {
	// Key makes a retry by the same caller return the same reservation or claim.
	Key string
	// DryRun answers as a new request would be answered, and keeps nothing.
	DryRun bool
}

// Reserve grants room, and returns once the grant is stored.
func (s *Service) Reserve(ctx context.Context, caller access.Caller, request model.Request, opts ReserveOptions) (model.Reservation, error) {
	r, err := s.reserve(ctx, caller, request, opts)
	if refusal, ok := errors.AsType[*model.Refusal](err); ok && !opts.DryRun {
		hasFigures := refusal.Fit != nil && !refusal.Fit.AsOf.IsZero()
		isIntended := hasFigures && s.isIntended(*refusal.Fit, request.Cluster)
		s.countRefusal(ctx, refusal, isIntended)
		if hasFigures {
			wanted := max(request.Count, len(request.Names))
			s.recordRefusal(caller, request.Cluster, model.Explanation{Fit: *refusal.Fit, Count: wanted, Summary: refusal.Message}, isIntended)
		}
	}
	return r, err
}

// NeedsConfirming says that the writer must check that r is still held just before it creates each set.
func (s *Service) NeedsConfirming(r model.Reservation) bool {
	return r.Kind == model.KindMachines && s.read().state.WritersMustConfirm()
}

func (s *Service) reserve(ctx context.Context, caller access.Caller, request model.Request, opts ReserveOptions) (r model.Reservation, err error) {
	if request, err = request.Normalized(); err != nil {
		return r, err
	}
	if err := mayChange(caller, request.Cluster); err != nil {
		return r, err
	}
	if err := checkKey(opts.Key); err != nil {
		return r, err
	}
	// Only an adapter of the first release is heard without naming its kind, and that knows nothing of nodes.
	if adapter, isListed := s.roster.Of(request.Cluster); isListed && request.Kind == model.KindMachines {
		request.CannotPin = adapter.State == roster.Heard && adapter.Kind == ""
	}
	if opts.DryRun {
		latest := s.read()
		return latest.state.Quote(request, latest.now)
	}
	origin := model.Origin{Owner: caller.Name, Key: opts.Key}
	if opts.Key != "" {
		defer s.keys.lock(origin)()
		origin.Fingerprint = fingerprint(request)
		if earlier, found, err := s.replay(ctx, origin); found || err != nil {
			return earlier, err
		}
	}
	return s.grant(ctx, origin, request)
}

func checkKey(key string) error {
	if len(key) > MaxKeyLength || strings.ContainsFunc(key, func(c rune) bool { return c < ' ' || c > '~' }) {
		return model.Refuse(model.CodeInvalid, "the idempotency key must be at most %d printable ASCII characters: use a UUID", MaxKeyLength)
	}
	return nil
}

func (s *Service) grant(ctx context.Context, origin model.Origin, request model.Request) (r model.Reservation, err error) {
	// IDs in time order keep the store's index compact.
	id := uuid.Must(uuid.NewV7()).String()
	var stored *commit
	s.update(func(now time.Time) {
		if s.journal.closed {
			err = model.RefuseForStore(errClosed)
		} else if r, err = s.ledger.Reserve(id, origin, request, now); err == nil {
			stored = s.journal.grant(r)
			s.announce()
		}
	})
	if err == nil {
		err = stored.wait()
	}
	if err != nil {
		return model.Reservation{}, err
	}
	s.countGrant(ctx, r)
	s.recordGrant(r)
	return r, nil
}

// replay returns the reservation that an earlier request with this key got.
func (s *Service) replay(ctx context.Context, origin model.Origin) (model.Reservation, bool, error) {
	r, found, err := s.opts.Store.ByKey(ctx, origin.Owner, origin.Key)
	if err != nil {
		return model.Reservation{}, false, model.RefuseForStore(err)
	}
	if found {
		r, found, err = s.lookup(ctx, r.ID)
	}
	switch {
	case !found || err != nil:
		return model.Reservation{}, false, err
	case r.Fingerprint != origin.Fingerprint:
		err = model.Refuse(model.CodeKeyReused, "this idempotency key came with a different request for reservation %s: "+
			"repeat that request exactly, or use a new key", r.ID).About(r.ID)
	case r.State == model.StateReleased || r.State == model.StateExpired:
		err = r.Gone()
	default:
		return r, true, nil
	}
	return model.Reservation{}, true, err
}

// fingerprint is stored, so a request must keep its digest in every release.
func fingerprint(r model.Request) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%x %x %x %d %d %x %d %x",
		string(r.Kind), r.Class, r.Cluster, r.Count, r.MinCount, r.Names, int64(r.TTL), r.Note))
	return hex.EncodeToString(digest[:])
}

func mayChange(caller access.Caller, cluster string) error {
	switch {
	case caller.MayReserveFor(cluster):
		return nil
	case caller.Role != access.RoleScaler:
		return model.Refuse(model.CodeForbidden, "token %q has role %s, which only reads: use a scaler or admin token", caller.Name, caller.Role)
	case cluster == "":
		return model.Refuse(model.CodeForbidden, "token %q acts only for its clusters (%s): name one as cluster, or use an admin token",
			caller.Name, strings.Join(caller.Clusters, ", "))
	default:
		return model.Refuse(model.CodeForbidden, "token %q acts only for its clusters (%s), not for %q: use that cluster's token",
			caller.Name, strings.Join(caller.Clusters, ", "), cluster)
	}
}
