package rest

import (
	"net/http"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/credential"
)

func (s *server) ListCredentials(w http.ResponseWriter, r *http.Request) {
	s.answer(w, r, restv1.CredentialList{Credentials: s.credentials()}, nil)
}

func (s *server) credentials() []restv1.Credential {
	now := s.service.Now()
	return each(s.service.Credentials(), func(c credential.InUse) restv1.Credential {
		return restv1.Credential{
			Name: c.Name, Holder: c.Holder, Host: c.Host, Clusters: orEmpty(c.Clusters),
			ExpiresAt: optionalTime(c.Ends), Due: c.IsDue(now), Advice: c.Advice, Refused: c.Refused,
		}
	})
}
