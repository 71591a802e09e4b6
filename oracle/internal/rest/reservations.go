package rest

import (
	"net/http"
	"net/url"
	"time"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
)

const ttlExample = `a duration with a unit, such as "90s", "5m" or "48h"`

func (s *server) Reserve(w http.ResponseWriter, r *http.Request, params restv1.ReserveParams) {
	if params.IdempotencyKey != nil && *params.IdempotencyKey == "" {
		s.refuse(w, r, invalid("Idempotency-Key is empty, so a retry would reserve again: give a key such as a UUID, or leave the header out"))
		return
	}
	request, err := readRequest(w, r)
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	options := service.ReserveOptions{Key: given(params.IdempotencyKey), DryRun: given(params.DryRun)}
	granted, err := s.service.Reserve(r.Context(), access.CallerFrom(r.Context()), request, options)
	if err != nil || options.DryRun {
		s.answer(w, r, toReservation(granted), err)
		return
	}
	w.Header().Set("Location", "/v1/reservations/"+url.PathEscape(granted.ID))
	s.write(w, r, http.StatusCreated, "application/json", toReservation(granted))
}

func (s *server) GetReservation(w http.ResponseWriter, r *http.Request, id string) {
	reservation, err := s.service.Reservation(r.Context(), id)
	s.answer(w, r, toReservation(reservation), err)
}

func (s *server) ListReservations(w http.ResponseWriter, r *http.Request, params restv1.ListReservationsParams) {
	if err := refuseZero("limit", params.Limit); err != nil {
		s.refuse(w, r, err)
		return
	}
	list, err := s.service.Reservations(r.Context(), service.Filter{
		State: model.State(given(params.State)), Cluster: given(params.Cluster), Limit: given(params.Limit),
	})
	s.answer(w, r, restv1.ReservationList{Reservations: each(list, toReservation)}, err)
}

func (s *server) Release(w http.ResponseWriter, r *http.Request, id string) {
	released, err := s.service.Release(r.Context(), access.CallerFrom(r.Context()), id)
	s.answer(w, r, toReservation(released), err)
}

func (s *server) Renew(w http.ResponseWriter, r *http.Request, id string) {
	ttl, err := readRenewal(w, r)
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	renewed, err := s.service.Renew(r.Context(), access.CallerFrom(r.Context()), id, ttl)
	s.answer(w, r, toReservation(renewed), err)
}

func readRequest(w http.ResponseWriter, r *http.Request) (model.Request, error) {
	body, err := readBody[restv1.ReservationRequest](w, r)
	if err != nil {
		return model.Request{}, err
	}
	if err := refuseZero("count", body.Count); err != nil {
		return model.Request{}, err
	}
	if err := refuseZero("minCount", body.MinCount); err != nil {
		return model.Request{}, err
	}
	ttl, err := parseTTL(body.TTL)
	return model.Request{
		Kind: model.Kind(given(body.Kind)), Class: body.Class, Cluster: body.Cluster,
		Count: given(body.Count), MinCount: given(body.MinCount), Names: body.Names, TTL: ttl, Note: body.Note,
	}, err
}

func readRenewal(w http.ResponseWriter, r *http.Request) (time.Duration, error) {
	body, err := readBody[restv1.RenewRequest](w, r)
	if err != nil {
		return 0, err
	}
	return parseTTL(body.TTL)
}

// refuseZero catches a written 0, which the service would take for "not given".
func refuseZero(name string, number *int) error {
	if number != nil && *number == 0 {
		return invalid("%s is 0: give at least 1", name)
	}
	return nil
}

func parseTTL(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	ttl, err := time.ParseDuration(text)
	if err != nil || ttl == 0 {
		return 0, invalid("ttl is %.40q: give %s", text, ttlExample)
	}
	return ttl, nil
}
