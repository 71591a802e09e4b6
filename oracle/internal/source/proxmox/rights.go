package proxmox

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	grantAdvice = "give both the token and its user the role PVEAuditor on /, with propagation"
	// expiryInterval is the time between two looks at the token's last day.
	expiryInterval = 10 * time.Minute
)

// permissions has the privileges on each path that has any. A privilege is 1 if it propagates.
type permissions map[string]map[string]number

// needs are the privileges without which Proxmox leaves things out of its lists, and reports no error.
var needs = []struct{ path, privilege, hidden string }{
	{"/vms", "VM.Audit", "guests"},
	{"/nodes", "Sys.Audit", "nodes"},
	{"/storage", "Datastore.Audit", "storages"},
	{"/mapping/pci", "Mapping.Audit", "PCI mappings"},
	{"/access", "Sys.Audit", "the rules that hide things"},
}

// CheckLogin implements remote.LoginChecker.
func (s *session) CheckLogin(ctx context.Context) error {
	held, err := get[permissions](ctx, s.client, "/access/permissions")
	if err != nil {
		return err
	}
	if err := held.check(); err != nil {
		return err
	}
	s.mayWrite = held.mayWrite()
	rules, err := get[[]struct{ Path string }](ctx, s.client, "/access/acl")
	if err != nil {
		return err
	}
	// The permissions name each path that has a rule, unless the token may do nothing there.
	for _, rule := range rules {
		if _, hasAny := held[rule.Path]; !hasAny && canHide(rule.Path) {
			return fmt.Errorf("the token has no access to %.80q, so what is there would look like free room: "+
				"remove the NoAccess rule that applies to it or its user", rule.Path)
		}
	}
	return nil
}

func isWithin(path, parent string) bool { return path == parent || strings.HasPrefix(path, parent+"/") }

func canHide(path string) bool {
	return path == "/mapping" || slices.ContainsFunc([]string{"/vms", "/pool", "/nodes", "/storage", "/mapping/pci"},
		func(parent string) bool { return isWithin(path, parent) })
}

func (p permissions) check() error {
	for _, need := range needs {
		if !p.propagates(need.path, need.privilege) {
			return fmt.Errorf("the token lacks %s on all of %s, so Proxmox would hide %s from it: %s", need.privilege, need.path, need.hidden, grantAdvice)
		}
		// A role on a deeper path replaces those above it.
		for _, path := range slices.Sorted(maps.Keys(p)) {
			if _, isHeld := p[path][need.privilege]; !isHeld && need.path != "/access" && isWithin(path, need.path) {
				return fmt.Errorf("the token lacks %s on %.80q, where another role replaces the one on /: remove that role, or add PVEAuditor there", need.privilege, path)
			}
		}
	}
	return nil
}

// propagates says that a privilege reaches all that lies under a path.
// Proxmox lists the paths of mappings only if they have a rule, so those go by the nearest one above.
func (p permissions) propagates(path, privilege string) bool {
	candidates := []string{path}
	if path == "/mapping/pci" {
		candidates = append(candidates, "/mapping", "/")
	}
	for _, candidate := range candidates {
		if held, isListed := p[candidate]; isListed {
			return held[privilege] == 1
		}
	}
	return false
}

func (p permissions) mayWrite() bool {
	for _, held := range p {
		for privilege := range held {
			if !strings.HasSuffix(privilege, ".Audit") {
				return true
			}
		}
	}
	return false
}

// noteExpiry finds when the token or its user ends, whichever is first. The counts do not need that, so a failure is passed over.
func (s *session) noteExpiry(ctx context.Context) {
	if s.now().Sub(s.expiryAskedAt) < expiryInterval {
		return
	}
	s.expiryAskedAt = s.now()
	user, err := get[struct {
		Expire number
		Tokens map[string]struct{ Expire number }
	}](ctx, s.client, "/access/users/"+url.PathEscape(s.user))
	if err != nil {
		return
	}
	var first time.Time
	for _, seconds := range []number{user.Expire, user.Tokens[s.tokenName].Expire} {
		if end := time.Unix(int64(seconds), 0); seconds > 0 && (first.IsZero() || end.Before(first)) {
			first = end
		}
	}
	s.conn.NoteLoginEnds(first)
}
