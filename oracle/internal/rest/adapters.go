package rest

import (
	"net/http"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/roster"
)

func (s *server) ForgetAdapter(w http.ResponseWriter, r *http.Request, cluster string) {
	adapter, err := s.service.ForgetAdapter(access.CallerFrom(r.Context()), cluster)
	s.answer(w, r, toAdapter(adapter), err)
}

func toAdapter(a roster.Adapter) restv1.Adapter {
	return restv1.Adapter{State: string(a.State), HeardAt: optionalTime(a.HeardAt), Kind: a.Kind, Version: a.Version, Trouble: a.Trouble}
}
