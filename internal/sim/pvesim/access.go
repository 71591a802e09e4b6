package pvesim

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

// Grant is an entry of the access list. On any path, the deepest grant replaces those above it.
type Grant struct {
	Path        string // such as "/", "/vms/100", "/nodes/pve1", "/storage/local" or "/pool/lab"
	Privileges  []string
	NoPropagate bool
}

// Auditor grants the role PVEAuditor on a path and all below it.
func Auditor(path string) Grant {
	return Grant{Path: path, Privileges: []string{
		"Datastore.Audit", "Mapping.Audit", "Pool.Audit", "SDN.Audit", "Sys.Audit", "VM.Audit", "VM.GuestAgent.Audit",
	}}
}

// Administrator grants every privilege that the simulator knows on a path and all below it.
func Administrator(path string) Grant {
	grant := Auditor(path)
	grant.Privileges = append(grant.Privileges,
		"Datastore.AllocateSpace", "Datastore.AllocateTemplate", "Mapping.Use", "Pool.Allocate",
		"Sys.Modify", "VM.Allocate", "VM.Config.Disk", "VM.PowerMgmt")
	return grant
}

// NoAccess hides a path and all below it. The full list of /access/permissions gives no sign of that.
func NoAccess(path string) Grant { return Grant{Path: path} }

// login is an API token. It has the privileges that both it and its user have.
type login struct {
	token              string
	rights, userRights []Grant
	revoked            bool
	ends, userEnds     time.Time
}

type access struct{ reader, admin *login }

func newAccess(rights []Grant) access {
	all := []Grant{Administrator("/")}
	return access{
		reader: &login{token: "headroom@pve!oracle=" + uuid.NewString(), rights: slices.Clone(rights), userRights: all},
		admin:  &login{token: "root@pam!provider=" + uuid.NewString(), rights: all, userRights: all},
	}
}

// Token is the token with Config.Rights, as user@realm!name=secret.
func (c *Cluster) Token() string { return c.access.reader.token }

// AdminToken is a token with all rights, such as a provider has.
func (c *Cluster) AdminToken() string { return c.access.admin.token }

// SetRights replaces the rights of Token. Without arguments it has none, as a new token.
func (c *Cluster) SetRights(rights ...Grant) {
	c.locked(func() { c.access.reader.rights = slices.Clone(rights) })
}

// SetUserRights replaces the rights of Token's user, which has all at first.
func (c *Cluster) SetUserRights(rights ...Grant) {
	c.locked(func() { c.access.reader.userRights = slices.Clone(rights) })
}

// SetTokenRevoked makes calls with Token fail with 401.
func (c *Cluster) SetTokenRevoked(revoked bool) {
	c.locked(func() { c.access.reader.revoked = revoked })
}

func (a access) find(authorization string) *login {
	for _, l := range []*login{a.reader, a.admin} {
		if authorization == "PVEAPIToken="+l.token && !l.revoked {
			return l
		}
	}
	return nil
}

// privileges maps each privilege that is held to 1 if it propagates, and else to 0.
type privileges map[string]int

// granted works out the privileges on a path, and whether NoAccess is the reason for having none.
func granted(grants []Grant, path string) (held privileges, denied bool) {
	held = privileges{}
	depth := -1
	for _, g := range grants {
		inherited := !g.NoPropagate && strings.HasPrefix(path, strings.TrimSuffix(g.Path, "/")+"/")
		if g.Path != path && !inherited || len(g.Path) < depth {
			continue
		}
		if len(g.Path) > depth {
			clear(held)
			depth, denied = len(g.Path), false
		}
		denied = denied || len(g.Privileges) == 0
		for _, name := range g.Privileges {
			held[name] = max(held[name], bit(!g.NoPropagate))
		}
	}
	if denied {
		clear(held)
	}
	return held, denied
}

// grantedWithPool adds to a guest's path what is granted on its pool.
func (c *Cluster) grantedWithPool(grants []Grant, path string) privileges {
	held, denied := granted(grants, path)
	id, _ := strconv.Atoi(strings.TrimPrefix(path, "/vms/"))
	g := c.guests[id]
	if denied || g == nil || g.Pool == "" {
		return held
	}
	fromPool, denied := granted(grants, "/pool/"+g.Pool)
	if denied {
		return privileges{}
	}
	for name := range fromPool {
		held[name] = max(held[name], 0)
	}
	return held
}

func (c *Cluster) privilegesOf(l *login, path string) privileges {
	held, ofUser := c.grantedWithPool(l.rights, path), c.grantedWithPool(l.userRights, path)
	for name := range held {
		if propagates, ok := ofUser[name]; ok {
			held[name] = min(held[name], propagates)
		} else {
			delete(held, name)
		}
	}
	return held
}

// may tells whether the caller has any of the privileges on a path.
func (c *Cluster) may(r *request, path string, anyOf ...string) bool {
	held := c.privilegesOf(r.login, path)
	return slices.ContainsFunc(anyOf, func(name string) bool {
		_, ok := held[name]
		return ok
	})
}

func guestPath(id int) string { return "/vms/" + strconv.Itoa(id) }

func (c *Cluster) getPermissions(r *request) (any, *Error) {
	if path := r.Form.Get("path"); path != "" {
		return map[string]privileges{path: c.privilegesOf(r.login, path)}, nil
	}
	paths := []string{"/", "/access", "/access/groups", "/nodes", "/pool", "/sdn", "/storage", "/vms"}
	for _, grant := range slices.Concat(r.login.rights, r.login.userRights) {
		for path := grant.Path; strings.Contains(path, "/"); path = path[:strings.LastIndex(path, "/")] {
			paths = append(paths, path)
		}
	}
	for _, g := range c.guests {
		if g.Pool != "" {
			paths = append(paths, guestPath(g.ID))
		}
	}
	byPath := map[string]privileges{}
	for _, path := range paths {
		byPath[path] = c.privilegesOf(r.login, path)
	}
	maps.DeleteFunc(byPath, func(_ string, held privileges) bool { return len(held) == 0 })
	return byPath, nil
}
