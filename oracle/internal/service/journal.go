package service

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/store"
)

// writeTimeout bounds one transaction.
const writeTimeout = 10 * time.Second

var errClosed = errors.New("the oracle is shutting down")

// journal holds the changes that the store has yet to confirm. Changes made
// while one transaction runs share the next, and what a transaction failed to
// write joins the next too. So a stored grant implies that every release which
// made room for it is stored.
type journal struct {
	open, writing *commit
	// untold holds the grants that may yet be withdrawn.
	untold map[string]bool
	wake   chan struct{}
	closed bool
	// behind says that the last transaction failed, so that the next grant would carry its changes too.
	behind bool
}

// commit is one transaction.
type commit struct {
	// entries maps IDs to their new values; nil deletes.
	entries map[string]*model.Reservation
	grants  []string
	// earlierEnds holds when each hold ended before this transaction renewed it.
	earlierEnds map[string]time.Time
	done        chan struct{}
	err         error
}

func newJournal() journal {
	return journal{open: newCommit(), writing: newCommit(), untold: map[string]bool{}, wake: make(chan struct{}, 1)}
}

func newCommit() *commit {
	return &commit{entries: map[string]*model.Reservation{}, earlierEnds: map[string]time.Time{}, done: make(chan struct{})}
}

// put queues r, and returns the transaction that will carry it.
func (j *journal) put(r model.Reservation) *commit {
	j.open.entries[r.ID] = &r
	j.kick()
	return j.open
}

// grant is put for a new reservation, which is withdrawn if the write fails.
func (j *journal) grant(r model.Reservation) *commit {
	j.untold[r.ID] = true
	j.open.grants = append(j.open.grants, r.ID)
	return j.put(r)
}

// noteRenewal keeps the end that a hold gets back if the next transaction fails.
func (j *journal) noteRenewal(id string, earlierEnd time.Time) {
	if _, renewedAlready := j.open.earlierEnds[id]; !renewedAlready {
		j.open.earlierEnds[id] = earlierEnd
	}
}

func (j *journal) kick() {
	select {
	case j.wake <- struct{}{}:
	default:
	}
}

// pending returns the newest unconfirmed value of id, if there is one.
func (j *journal) pending(id string) (*model.Reservation, bool) {
	if r, ok := j.open.entries[id]; ok {
		return r, true
	}
	r, ok := j.writing.entries[id]
	return r, ok
}

// allPending is pending for every ID.
func (j *journal) allPending() map[string]*model.Reservation {
	all := maps.Clone(j.writing.entries)
	maps.Copy(all, j.open.entries)
	return all
}

// wait ignores the caller's context: a retry must not start while the outcome
// of the first try is open.
func (c *commit) wait() error {
	<-c.done
	if c.err != nil {
		return model.RefuseForStore(c.err)
	}
	return nil
}

// write runs transactions one after another until ctx ends, and then one more.
func (s *Service) write(ctx context.Context) {
	for closing := false; !closing; {
		select {
		case <-s.journal.wake:
		case <-ctx.Done():
			closing = true
		}
		s.commitOpen(context.WithoutCancel(ctx), closing)
	}
}

func (s *Service) commitOpen(ctx context.Context, last bool) {
	j := &s.journal
	s.mu.Lock()
	c := j.open
	j.writing, j.open, j.closed = c, newCommit(), last
	if last {
		j.open.err = errClosed
		close(j.open.done)
	}
	s.mu.Unlock()

	if len(c.entries) > 0 {
		ctx, cancel := context.WithTimeout(ctx, writeTimeout)
		c.err = s.opts.Store.Apply(ctx, c.batch())
		cancel()
	}

	// Those who wait are told last, so that they find the state that the outcome has left.
	defer close(c.done)
	s.mu.Lock()
	defer s.publishAndUnlock()
	if j.behind = c.err != nil; j.behind {
		s.takeBack(c)
		s.setStoreFailure(c.err)
	}
	for _, id := range c.grants {
		delete(j.untold, id)
	}
	j.writing = &commit{entries: map[string]*model.Reservation{}}
}

func (c *commit) batch() store.Batch {
	var batch store.Batch
	for id, r := range c.entries {
		if r == nil {
			batch.Delete = append(batch.Delete, id)
		} else {
			batch.Put = append(batch.Put, *r)
		}
	}
	return batch
}

// takeBack undoes the grants and renewals of a failed transaction, and queues the rest
// again. A failed transaction may still have landed, so its grants are deleted.
func (s *Service) takeBack(c *commit) {
	open := s.journal.open.entries
	for id, r := range c.entries {
		if _, newer := open[id]; !newer {
			open[id] = r
		}
	}
	for id, end := range c.earlierEnds {
		if _, renewedAgain := s.journal.open.earlierEnds[id]; renewedAgain {
			s.journal.open.earlierEnds[id] = end
		} else if r, held := s.ledger.UndoRenewal(id, end); held {
			open[id] = &r
		}
	}
	for _, id := range c.grants {
		s.ledger.Withdraw(id)
		open[id] = nil
	}
	s.announce()
}
