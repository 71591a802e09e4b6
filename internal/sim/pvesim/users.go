package pvesim

import (
	"slices"
	"strings"
	"time"
)

// SetTokenExpiry gives Token and its user a last day, which only changes what the API shows. The zero time is never.
func (c *Cluster) SetTokenExpiry(token, user time.Time) {
	c.locked(func() { c.access.reader.ends, c.access.reader.userEnds = token, user })
}

func (l *login) names() (user, token string) {
	id, _, _ := strings.Cut(l.token, "=")
	user, token, _ = strings.Cut(id, "!")
	return user, token
}

func (c *Cluster) getUser(r *request) (any, *Error) {
	seconds := func(end time.Time) int64 { return max(0, end.Unix()) }
	for _, l := range []*login{c.access.reader, c.access.admin} {
		if user, token := l.names(); user == r.PathValue("userid") {
			tokens := row{token: row{"expire": seconds(l.ends), "privsep": 1}}
			return row{"enable": 1, "expire": seconds(l.userEnds), "groups": []string{}, "tokens": tokens}, nil
		}
	}
	return nil, failure("no such user ('%s')", r.PathValue("userid"))
}

// getAccessList is empty for a caller without Sys.Audit on /access.
func (c *Cluster) getAccessList(r *request) (any, *Error) {
	rows := []row{}
	if !c.may(r, "/access", "Sys.Audit") {
		return rows, nil
	}
	add := func(kind, id string, grants []Grant) {
		for _, g := range grants {
			rows = append(rows, row{"path": g.Path, "type": kind, "ugid": id, "roleid": g.role(), "propagate": bit(!g.NoPropagate)})
		}
	}
	for _, l := range []*login{c.access.reader, c.access.admin} {
		user, token := l.names()
		add("user", user, l.userRights)
		add("token", user+"!"+token, l.rights)
	}
	return shuffled(rows), nil
}

func (g Grant) role() string {
	switch {
	case len(g.Privileges) == 0:
		return "NoAccess"
	case slices.Equal(g.Privileges, Auditor("").Privileges):
		return "PVEAuditor"
	case slices.Equal(g.Privileges, Administrator("").Privileges):
		return "Administrator"
	default:
		return "Custom"
	}
}
