package rest

import (
	"net/http"
	"time"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func (s *server) ListFreezes(w http.ResponseWriter, r *http.Request) {
	s.answer(w, r, restv1.FreezeList{Freezes: each(s.service.Freezes(), toFreeze)}, nil)
}

func (s *server) CreateFreeze(w http.ResponseWriter, r *http.Request) {
	var (
		freeze model.Freeze
		ttl    time.Duration
	)
	body, err := readBody[restv1.FreezeRequest](w, r)
	if err == nil {
		ttl, err = parseTTL(body.TTL)
	}
	if err == nil {
		freeze, err = s.service.Freeze(r.Context(), access.CallerFrom(r.Context()), model.Freeze{Host: body.Host, Cluster: body.Cluster, Note: body.Note}, ttl)
	}
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	s.write(w, r, http.StatusCreated, "application/json", toFreeze(freeze))
}

func (s *server) DeleteFreeze(w http.ResponseWriter, r *http.Request, id string) {
	freeze, err := s.service.Unfreeze(r.Context(), access.CallerFrom(r.Context()), id)
	s.answer(w, r, toFreeze(freeze), err)
}

func toFreeze(f model.Freeze) restv1.Freeze {
	return restv1.Freeze{
		ID: f.ID, Host: f.Host, Cluster: f.Cluster, Until: optionalTime(f.Until), Note: f.Note,
		Owner: f.Owner, CreatedAt: optionalTime(f.CreatedAt), FromFile: f.FromFile,
	}
}
