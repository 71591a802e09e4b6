package rest

import (
	"cmp"
	"net/http"
	"net/url"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/quantity"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
)

func (s *server) ListClaims(w http.ResponseWriter, r *http.Request) {
	var claims []service.Claim
	err := s.slowReads.Run(r.Context(), func() error {
		claims = s.service.Claims()
		return nil
	})
	s.answer(w, r, restv1.ClaimList{Claims: each(claims, toClaim)}, err)
}

func (s *server) CreateClaim(w http.ResponseWriter, r *http.Request, params restv1.CreateClaimParams) {
	if params.IdempotencyKey != nil && *params.IdempotencyKey == "" {
		s.refuse(w, r, invalid("Idempotency-Key is empty, so a retry would claim again: give a key such as a UUID, or leave the header out"))
		return
	}
	request, err := readClaimRequest(w, r)
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	options := service.ReserveOptions{Key: given(params.IdempotencyKey), DryRun: given(params.DryRun)}
	claim, err := s.service.CreateClaim(r.Context(), access.CallerFrom(r.Context()), request, options)
	if err != nil || options.DryRun {
		s.answer(w, r, toClaim(claim), err)
		return
	}
	w.Header().Set("Location", "/v1/claims/"+url.PathEscape(claim.ID))
	s.write(w, r, http.StatusCreated, "application/json", toClaim(claim))
}

func (s *server) GetClaim(w http.ResponseWriter, r *http.Request, id string) {
	var claim service.Claim
	err := s.slowReads.Run(r.Context(), func() (err error) {
		claim, err = s.service.Claim(id)
		return err
	})
	s.answer(w, r, toClaim(claim), err)
}

func (s *server) DeleteClaim(w http.ResponseWriter, r *http.Request, id string) {
	claim, err := s.service.EndClaim(r.Context(), access.CallerFrom(r.Context()), id)
	s.answer(w, r, toClaim(claim), err)
}

func readClaimRequest(w http.ResponseWriter, r *http.Request) (service.ClaimRequest, error) {
	body, err := readBody[restv1.ClaimRequest](w, r)
	if err != nil {
		return service.ClaimRequest{}, err
	}
	memory, memoryErr := parseMemory(body.Memory)
	ttl, ttlErr := parseTTL(body.TTL)
	return service.ClaimRequest{
		Cluster: body.Cluster, Class: body.Class, Count: given(body.Count), Host: body.Host, Node: body.Node, Memory: memory,
		From: body.From, Until: body.Until, TTL: ttl, Note: body.Note,
	}, cmp.Or(refuseZero("count", body.Count), memoryErr, ttlErr)
}

// parseMemory takes bytes as a number, or a size with its unit as text. It is 0 if none is given.
func parseMemory(size *restv1.Size) (model.Bytes, error) {
	if size == nil {
		return 0, nil
	}
	if text, err := size.AsSizeWithUnit(); err == nil {
		bytes, err := quantity.ParseSize(text)
		if err != nil {
			return 0, invalid("memory: %s", err)
		}
		return model.Bytes(bytes), nil
	}
	bytes, err := size.AsSizeInBytes()
	if err != nil {
		return 0, invalid(`memory is no size: give a whole number of bytes, or text such as "16Gi"`)
	}
	// Whoever writes 16384 means MiB, and would be told at once that the claim is met.
	if model.Bytes(bytes) < model.MiB {
		return 0, invalid(`memory is %d, and a number counts bytes: give at least 1 MiB, or text such as "16Gi"`, bytes)
	}
	return model.Bytes(bytes), nil
}

func toClaim(c service.Claim) restv1.Claim {
	return restv1.Claim{
		ID: c.ID, State: string(c.State), Met: c.IsMet(),
		Cluster: c.Cluster, Class: c.Class, Count: c.Count, Host: c.Host, Node: c.Node, Memory: int64(c.Memory),
		From: c.From.UTC(), Until: c.Until.UTC(), Timezone: c.Timezone, Note: c.Note, Owner: c.Owner,
		CreatedAt: c.CreatedAt.UTC(), MetAt: optionalTime(c.MetAt), EndedAt: optionalTime(c.EndedAt),
		Waiting: c.Waiting, Drains: each(c.Drains, toMachine), Warnings: c.Warnings,
	}
}
