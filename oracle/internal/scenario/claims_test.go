package scenario

import (
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// claimPattern has the claimant, an amount, "GiB" or a class, a duration, and perhaps a wait before the start.
const claimPattern = `(\w+) (?:claims|cannot claim) (\d+) (\w+) for (\w+)(?: in (\w+))?`

func (s step) quoteClaim(id string) (model.ClaimStatus, error) {
	claim := model.Claim{ID: id, Cluster: s.args[0], Count: s.number(1), Class: s.args[2], CreatedAt: s.now, From: s.now}
	if s.args[2] == "GiB" {
		claim = model.Claim{ID: id, Memory: s.gibibytes(1), CreatedAt: s.now, From: s.now}
	}
	if s.args[4] != "" {
		claim.From = s.now.Add(s.duration(4))
	}
	claim.Until = claim.From.Add(s.duration(3))
	return s.QuoteClaim(claim, s.now)
}

func isNamed(id string) func(model.Claim) bool {
	return func(c model.Claim) bool { return c.ID == id }
}

// setClaims puts claims in force, with some of them changed.
func (s step) setClaims(claims, changed []model.Claim) {
	for _, claim := range changed {
		claims[slices.IndexFunc(claims, isNamed(claim.ID))] = claim
	}
	s.SetClaims(claims, s.now)
}

// statusOfClaim first notes what is met, as the service does several times a second.
func (s step) statusOfClaim(id string) model.ClaimStatus {
	s.setClaims(s.Claims(s.now), s.NewlyMet(s.now))
	i := slices.IndexFunc(s.Claims(s.now), isNamed(id))
	require.GreaterOrEqual(s.t, i, 0, s.line)
	return s.ClaimStatuses(s.now)[i]
}

var claimSteps = map[string]func(step){
	claimPattern + ` as (\S+), which drains ([^:]+)(?:: "(.+)")?`: func(s step) {
		status, err := s.quoteClaim(s.args[5])
		require.NoError(s.t, err, s.line)
		drains := []string{}
		for _, machine := range status.Drains {
			drains = append(drains, machine.Set)
		}
		require.ElementsMatch(s.t, strings.Fields(strings.TrimPrefix(s.args[6], "nothing")), drains, s.line)
		require.Equal(s.t, s.args[7], strings.Join(status.Warnings, " "), s.line)
		s.SetClaims(append(s.Claims(s.now), status.Claim), s.now)
	},
	claimPattern + `: "(.+)"`: func(s step) {
		_, err := s.quoteClaim("")
		require.ErrorContains(s.t, err, s.args[5], s.line)
	},
	`claim (\S+) is met`: func(s step) {
		status := s.statusOfClaim(s.args[0])
		require.True(s.t, status.IsMet(), "%s\n%s", s.line, status.Waiting)
	},
	`claim (\S+) waits: "(.+)"`: func(s step) {
		require.Contains(s.t, s.statusOfClaim(s.args[0]).Waiting, s.args[1], s.line)
	},
	`claim (\S+) is ended`: func(s step) {
		claims := s.Claims(s.now)
		i := slices.IndexFunc(claims, isNamed(s.args[0]))
		changed := s.WithoutShareOf(claims[i:i+1], s.now)
		s.setClaims(slices.Delete(claims, i, i+1), changed)
	},
	`the claims were made under another name of the host`: func(s step) {
		claims := s.Claims(s.now)
		for i := range claims {
			claims[i].Host = "old-name"
		}
		s.SetClaims(claims, s.now)
	},
}
