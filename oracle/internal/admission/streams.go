package admission

import (
	"fmt"
	"log/slog"
	"sync"

	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

const (
	// streamsPerCluster lets an adapter and its successor both watch during an upgrade.
	streamsPerCluster = 2
	// adminClusters stands in for the clusters of an admin token, which an adapter may use too.
	adminClusters = 8
)

// Streams shares a number of streams among the tokens.
//
// A reader may hold a quarter of them, and any other token half. The last
// quarter is kept for what adapters need: two streams for each cluster of their
// token. That need may also exceed the token's half.
type Streams struct {
	limit int
	// instead says what a refused caller can do without a stream.
	instead string
	refused *pacedWarning

	mu sync.Mutex
	// held counts the streams of each token, and total those of all.
	held  map[string]int
	total int
}

// NewStreams shares out limit streams. Refusals end in instead, such as "poll GetCapacity".
func NewStreams(limit int, instead string, log *slog.Logger) *Streams {
	return &Streams{
		limit:   limit,
		instead: instead,
		refused: newPacedWarning(log, "a stream was refused"),
		held:    map[string]int{},
	}
}

// Open takes a stream for the caller, until release is called. The error is a
// *model.Refusal with model.CodeTooMany.
func (s *Streams) Open(caller access.Caller) (release func(), err error) {
	if why := s.take(caller); why != "" {
		refusal := model.Refuse(model.CodeTooMany, "%s: close one, or %s", why, s.instead)
		s.refused.note(slog.String("token", caller.Name), slog.String("why", refusal.Message))
		return nil, refusal
	}
	return func() { s.giveBack(caller.Name) }, nil
}

// take returns why the caller gets no stream, or "" if it got one.
func (s *Streams) take(caller access.Caller) (why string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	held := s.held[caller.Name]
	kept := s.limit / 4
	// The callers of an oracle without tokens cannot be told apart, so they have no shares.
	isAnonymous := caller.Name == ""
	isNeeded := held < needOf(caller)
	switch {
	case s.total >= s.limit:
		return fmt.Sprintf("%d streams are open, which is the limit", s.total)
	case isAnonymous, isNeeded:
	case held >= s.shareOf(caller):
		return fmt.Sprintf("token %s has %d streams open, which is its share", caller.Name, held)
	case s.total >= s.limit-kept:
		return fmt.Sprintf("%d streams are open, and the last %d of %d are kept for adapters", s.total, kept, s.limit)
	}
	s.held[caller.Name]++
	s.total++
	return ""
}

func (s *Streams) giveBack(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.total--
	s.held[token]--
	if s.held[token] == 0 {
		delete(s.held, token)
	}
}

func (s *Streams) shareOf(caller access.Caller) int {
	if caller.Role == access.RoleReader {
		return s.limit / 4
	}
	return s.limit / 2
}

// needOf returns how many streams the adapters that use this token could need.
func needOf(caller access.Caller) int {
	switch caller.Role {
	case access.RoleScaler:
		return streamsPerCluster * len(caller.Clusters)
	case access.RoleAdmin:
		return streamsPerCluster * adminClusters
	default:
		return 0
	}
}
