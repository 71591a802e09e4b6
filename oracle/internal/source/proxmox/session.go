package proxmox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// session implements remote.Session. It keeps what it has learned, to save calls and to stand in for a silent node.
type session struct {
	client
	hugePages model.Bytes
	now       func() time.Time
	// greetingPatience bounds the first call to a node, which shows whether it answers at all.
	greetingPatience time.Duration

	nodes    map[string]*node
	guests   map[number]*guest
	storages map[string]storageConfig
	mappings []mapping

	mayWrite      bool
	expiryAskedAt time.Time
	// migrationSeenAt is when a guest was last seen on its way to another node.
	migrationSeenAt time.Time
}

func newSession(c client, hugePages model.Bytes) *session {
	return &session{client: c, hugePages: hugePages, now: time.Now, greetingPatience: 4 * time.Second}
}

// Read implements remote.Session.
//
// The order of the steps makes it count a thing twice rather than not at all.
// Memory is measured before the guests are listed, and free space afterwards.
func (s *session) Read(ctx context.Context) (model.HostView, error) {
	for _, step := range []func(context.Context) error{
		s.CheckLogin, s.checkQuorum, s.findNodes, s.visitNodes, s.readGuests, s.readMappings, s.readStorages,
	} {
		err := step(ctx)
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return model.HostView{}, fmt.Errorf("%s could not be read in the time for one read (%w): "+
				"the next goes on from there; if this lasts, check the load on that node", s.conn.Origin, ctx.Err())
		}
		if err != nil {
			return model.HostView{}, err
		}
	}
	s.noteExpiry(ctx)
	return s.view(), nil
}

// Close implements remote.Session. A token has no login to end.
func (*session) Close() {}

// Advise implements remote.Adviser.
func (s *session) Advise(subject string) (found model.Findings) {
	if s.mayWrite {
		found.Add(model.LevelWarning, subject, "the token may change things, and the oracle only reads: use one whose only role is PVEAuditor")
	} else {
		found.Add(model.LevelOK, subject, "the token may read all that is needed, and change nothing")
	}
	return found
}

func (s *session) checkQuorum(ctx context.Context) error {
	rows, err := get[[]struct {
		Type    string
		Quorate number
	}](ctx, s.client, "/cluster/status")
	// A node that has joined no cluster has no such row.
	for _, row := range rows {
		if row.Type == "cluster" && row.Quorate == 0 {
			return fmt.Errorf("the node at %s has no quorum, so what it tells may be out of date, and it can start no VM: "+
				"run `pvecm status` there, and bring back the missing nodes", s.conn.Origin)
		}
	}
	return err
}

func (s *session) nodesByName() (nodes []*node) {
	for _, name := range slices.Sorted(maps.Keys(s.nodes)) {
		nodes = append(nodes, s.nodes[name])
	}
	return nodes
}

func (s *session) guestsByID() (guests []*guest) {
	for _, id := range slices.Sorted(maps.Keys(s.guests)) {
		guests = append(guests, s.guests[id])
	}
	return guests
}
