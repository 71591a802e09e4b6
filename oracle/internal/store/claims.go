package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

const (
	putClaimSQL    = "INSERT INTO claims VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET record = excluded.record"
	forgetClaimSQL = "DELETE FROM claims WHERE id = $1"
)

// Claim is a claim as it is kept, also for a time after it has ended.
type Claim struct {
	model.Claim
	// Key is the idempotency key that it was made with, and Fingerprint the digest of that request.
	Key, Fingerprint string
	// EndedAt is zero until its end has been recorded. It is before Until if an admin ended it.
	EndedAt time.Time
}

// storedClaim is the JSON in the claims table. Later releases must read it.
type storedClaim struct {
	ID          string      `json:"id"`
	Cluster     string      `json:"cluster,omitempty"`
	Class       string      `json:"class,omitempty"`
	Count       int         `json:"count,omitempty"`
	Host        string      `json:"host,omitempty"`
	Node        string      `json:"node,omitempty"`
	Memory      model.Bytes `json:"memory,omitempty"`
	From        time.Time   `json:"from"`
	Until       time.Time   `json:"until"`
	Note        string      `json:"note,omitempty"`
	Owner       string      `json:"owner,omitempty"`
	CreatedAt   time.Time   `json:"createdAt"`
	MetAt       time.Time   `json:"metAt,omitzero"`
	Baseline    model.Bytes `json:"baseline,omitempty"`
	Key         string      `json:"key,omitempty"`
	Fingerprint string      `json:"fingerprint,omitempty"`
	EndedAt     time.Time   `json:"endedAt,omitzero"`
}

func encodeClaim(c Claim) ([]byte, error) {
	return json.Marshal(storedClaim{
		ID: c.ID, Cluster: c.Cluster, Class: c.Class, Count: c.Count, Host: c.Host, Node: c.Node, Memory: c.Memory,
		From: c.From.UTC(), Until: c.Until.UTC(), Note: c.Note, Owner: c.Owner, CreatedAt: c.CreatedAt.UTC(),
		MetAt: c.MetAt.UTC(), Baseline: c.Baseline, Key: c.Key, Fingerprint: c.Fingerprint, EndedAt: c.EndedAt.UTC(),
	})
}

func (c storedClaim) decode() Claim {
	return Claim{
		Claim: model.Claim{
			ID: c.ID, Cluster: c.Cluster, Class: c.Class, Count: c.Count, Host: c.Host, Node: c.Node, Memory: c.Memory,
			From: c.From, Until: c.Until, Note: c.Note, Owner: c.Owner, CreatedAt: c.CreatedAt,
			MetAt: c.MetAt, Baseline: c.Baseline,
		},
		Key: c.Key, Fingerprint: c.Fingerprint, EndedAt: c.EndedAt,
	}
}

// Claims returns the stored claims in the order of their IDs, which is the order in which they were made.
func (s *Store) Claims(ctx context.Context) (claims []Claim, err error) {
	stored, err := readRecords[storedClaim](ctx, s, "claims", "id")
	for _, c := range stored {
		claims = append(claims, c.decode())
	}
	return claims, err
}

// SaveClaims adds or updates the claims in put, and deletes those whose IDs are in forget: all or none.
func (s *Store) SaveClaims(ctx context.Context, put []Claim, forget []string) error {
	return s.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		for _, claim := range put {
			text, err := encodeClaim(claim)
			if err != nil {
				return err
			}
			if _, err := tx.ExecContext(ctx, putClaimSQL, claim.ID, string(text)); err != nil {
				return err
			}
		}
		for _, id := range forget {
			if _, err := tx.ExecContext(ctx, forgetClaimSQL, id); err != nil {
				return err
			}
		}
		return nil
	})
}
