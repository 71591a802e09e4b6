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
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Freezes lists those in force.
func (s *Service) Freezes() []model.Freeze {
	r := s.read()
	return r.state.Freezes(r.now)
}

// Freeze pauses growth, for ttl or with 0 until it is lifted. It returns once the freeze is stored.
func (s *Service) Freeze(ctx context.Context, caller access.Caller, f model.Freeze, ttl time.Duration) (model.Freeze, error) {
	f.ID, f.Owner, f.CreatedAt = uuid.Must(uuid.NewV7()).String(), caller.Name, s.opts.Now()
	if ttl != 0 {
		f.Until = f.CreatedAt.Add(ttl)
	}
	err := s.changeFreezes(ctx, caller, func(inForce []model.Freeze) ([]model.Freeze, error) {
		r := s.read()
		return append(inForce, f), r.state.CheckFreeze(f, r.now)
	})
	if err == nil {
		s.recordFreeze(history.Frozen, caller, f, "paused")
	}
	return f, err
}

// Unfreeze lifts a stored freeze.
func (s *Service) Unfreeze(ctx context.Context, caller access.Caller, id string) (f model.Freeze, err error) {
	err = s.changeFreezes(ctx, caller, func(inForce []model.Freeze) ([]model.Freeze, error) {
		i := slices.IndexFunc(inForce, func(f model.Freeze) bool { return f.ID == id })
		if i < 0 {
			return nil, model.Refuse(model.CodeNotFound, "no freeze %.80q is in force: list them to find its ID", id)
		}
		if f = inForce[i]; f.FromFile {
			return nil, model.Refuse(model.CodeConflict, "freeze %s is in the configuration file: take it out there", id)
		}
		return slices.Delete(inForce, i, i+1), nil
	})
	if err == nil {
		s.recordFreeze(history.Unfrozen, caller, f, "no longer paused")
	}
	return f, err
}

func (s *Service) changeFreezes(ctx context.Context, caller access.Caller, edit func([]model.Freeze) ([]model.Freeze, error)) error {
	if caller.Role != access.RoleAdmin {
		return model.Refuse(model.CodeForbidden, "token %q has role %s, and freezes are for admins: use an admin token", caller.Name, caller.Role)
	}
	s.freezing.Lock()
	defer s.freezing.Unlock()
	freezes, err := edit(s.Freezes())
	if err != nil {
		return err
	}
	freezes = slices.DeleteFunc(freezes, func(f model.Freeze) bool { return f.FromFile })
	if err := s.opts.Store.SaveFreezes(ctx, freezes); err != nil {
		return model.RefuseForStore(err)
	}
	s.update(func(time.Time) {
		s.ledger.SetFreezes(freezes)
		s.announce()
	})
	return nil
}

func (s *Service) recordFreeze(kind history.Kind, caller access.Caller, f model.Freeze, state string) {
	s.Record(history.Topic{Kind: kind, Host: f.Host, Cluster: f.Cluster, Actor: caller.Name, Subject: f.ID},
		strings.TrimSuffix(fmt.Sprintf("growth of %s is %s: %s", strings.TrimSpace(f.Host+" "+f.Cluster), state, f.Note), ": "))
}
