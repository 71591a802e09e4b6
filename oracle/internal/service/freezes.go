package service

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
)

// Freezes lists those in force.
func (s *Service) Freezes() (freezes []ledger.Freeze) {
	s.read(func(now time.Time) { freezes = s.ledger.Freezes(now) })
	return freezes
}

// Freeze pauses growth, for ttl or with 0 until it is lifted. It returns once the freeze is stored.
func (s *Service) Freeze(ctx context.Context, caller access.Caller, f ledger.Freeze, ttl time.Duration) (ledger.Freeze, error) {
	f.ID, f.Owner, f.CreatedAt = uuid.Must(uuid.NewV7()).String(), caller.Name, s.opts.Now()
	if ttl != 0 {
		f.Until = f.CreatedAt.Add(ttl)
	}
	err := s.changeFreezes(ctx, caller, func(inForce []ledger.Freeze) (_ []ledger.Freeze, err error) {
		s.read(func(now time.Time) { err = s.ledger.CheckFreeze(f, now) })
		return append(inForce, f), err
	})
	if err == nil {
		s.recordFreeze(history.Frozen, caller, f, "paused")
	}
	return f, err
}

// Unfreeze lifts a stored freeze.
func (s *Service) Unfreeze(ctx context.Context, caller access.Caller, id string) (f ledger.Freeze, err error) {
	err = s.changeFreezes(ctx, caller, func(inForce []ledger.Freeze) ([]ledger.Freeze, error) {
		i := slices.IndexFunc(inForce, func(f ledger.Freeze) bool { return f.ID == id })
		if i < 0 {
			return nil, ledger.Refuse(ledger.CodeNotFound, "no freeze %.80q is in force: list them to find its ID", id)
		}
		if f = inForce[i]; f.FromFile {
			return nil, ledger.Refuse(ledger.CodeConflict, "freeze %s is in the configuration file: take it out there", id)
		}
		return slices.Delete(inForce, i, i+1), nil
	})
	if err == nil {
		s.recordFreeze(history.Unfrozen, caller, f, "no longer paused")
	}
	return f, err
}

func (s *Service) changeFreezes(ctx context.Context, caller access.Caller, edit func([]ledger.Freeze) ([]ledger.Freeze, error)) error {
	if caller.Role != access.RoleAdmin {
		return ledger.Refuse(ledger.CodeForbidden, "token %q has role %s, and freezes are for admins: use an admin token", caller.Name, caller.Role)
	}
	s.freezing.Lock()
	defer s.freezing.Unlock()
	freezes, err := edit(s.Freezes())
	if err != nil {
		return err
	}
	freezes = slices.DeleteFunc(freezes, func(f ledger.Freeze) bool { return f.FromFile })
	if err := s.opts.Store.SaveFreezes(ctx, freezes); err != nil {
		return storeRefusal(err)
	}
	s.update(func(time.Time) {
		s.ledger.SetFreezes(freezes)
		s.announce()
	})
	return nil
}

func (s *Service) recordFreeze(kind history.Kind, caller access.Caller, f ledger.Freeze, state string) {
	s.Record(history.Topic{Kind: kind, Host: f.Host, Cluster: f.Cluster, Actor: caller.Name, Subject: f.ID},
		strings.TrimSuffix(fmt.Sprintf("growth of %s is %s: %s", strings.TrimSpace(f.Host+" "+f.Cluster), state, f.Note), ": "))
}
