package nassim

import (
	"slices"
	"time"
)

const anonymousCallsPerWindow = 20

// rateWindow counts the calls of one method before login. Every client is on loopback, so all share it.
type rateWindow struct {
	since time.Time
	calls int
}

func (n *NAS) hasRole(role Role) bool {
	return slices.ContainsFunc(n.cfg.Roles, func(held Role) bool {
		return held == role || held == ReadonlyAdmin || held == FullAdmin
	})
}

func (s *session) authorize(name string, m method) error {
	switch {
	case m.anonymous && !s.loggedIn:
		return s.nas.limitRate(name)
	case !s.loggedIn:
		return refuse(ENOTAUTHENTICATED, "Not authenticated")
	case m.role == "":
		return nil
	}
	return s.require(m.role)
}

func (s *session) require(role Role) error {
	switch {
	case time.Now().After(s.expiresAt):
		return refuse(ENOTAUTHENTICATED, "Not authenticated")
	case !s.nas.hasRole(role):
		return refuse(EACCES, "Not authorized")
	}
	return nil
}

func (n *NAS) limitRate(method string) error {
	window := n.anonymous[method]
	if window == nil || time.Since(window.since) >= n.cfg.LoginWindow {
		window = &rateWindow{since: time.Now()}
		n.anonymous[method] = window
	}
	if window.calls++; window.calls > anonymousCallsPerWindow {
		n.traffic.RateLimited++
		return refuse(EBUSY, "Rate Limit Exceeded")
	}
	return nil
}

// logIn gives the response_type of auth.login_ex.
func (s *session) logIn(username, key string) string {
	n := s.nas
	switch known := n.findAPIKey(key); {
	case username != n.cfg.Username || known == nil:
		n.traffic.FailedLogins++
		return "AUTH_ERR"
	case n.faults.keyRevoked || known.hasExpired():
		n.traffic.FailedLogins++
		return "EXPIRED"
	}
	n.traffic.Logins++
	s.loggedIn, s.expiresAt = true, time.Now().Add(n.cfg.SessionLifetime)
	return "SUCCESS"
}

func (s *session) loginWithAPIKey(p params) (any, error) {
	var key string
	if err := p.decode(&key); err != nil {
		return nil, err
	}
	return s.logIn(s.nas.cfg.Username, key) == "SUCCESS", nil
}

func (s *session) loginEx(p params) (any, error) {
	var login struct {
		Mechanism string `json:"mechanism"`
		Username  string `json:"username"`
		APIKey    string `json:"api_key"`
	}
	if err := p.decode(&login); err != nil {
		return nil, err
	}
	if login.Mechanism != "API_KEY_PLAIN" {
		return nil, invalid("login_data.mechanism", "Only API_KEY_PLAIN is simulated")
	}
	reply := row{"response_type": s.logIn(login.Username, login.APIKey)}
	if reply["response_type"] == "SUCCESS" {
		reply["user_info"], reply["authenticator"] = nil, "LEVEL_1"
	}
	return reply, nil
}
