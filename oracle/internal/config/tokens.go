package config

import (
	"fmt"
	"strings"

	"github.com/headroom-oracle/headroom/oracle/internal/access"
)

const (
	tokenVariable  = "HEADROOM_TOKEN"
	minTokenLength = 16
	maxTokenLength = 1024
	maxTokens      = 1024
)

// tokens ignores HEADROOM_TOKEN when the file lists any: a shell may hold a
// lesser token there for a client, which must not become an admin's.
func (l *loader) tokens(sections []tokenSection) []access.Token {
	if len(sections) == 0 && l.hasSecretVariable(tokenVariable) {
		return []access.Token{{Name: "admin", Secret: l.tokenSecret("tokens", "", tokenVariable), Role: access.RoleAdmin}}
	}
	if len(sections) > maxTokens {
		l.fail("tokens", "%d tokens are given: use at most %d", len(sections), maxTokens)
		sections = sections[:maxTokens]
	}
	var tokens []access.Token
	names, secrets := firstUses{}, firstUses{}
	for i, section := range sections {
		at := fmt.Sprintf("tokens[%d]", i)
		token := access.Token{
			Name:     section.Name,
			Secret:   l.tokenSecret(at+".tokenFile", section.TokenFile, ""),
			Role:     access.Role(strings.ToLower(section.Role)),
			Clusters: section.Clusters,
		}
		l.name(at+".name", token.Name)
		l.unique(names, at+".name", strings.ToLower(token.Name), "give each token a name of its own")
		l.unique(secrets, at+".tokenFile", token.Secret, "give each token a secret of its own, made with `openssl rand -hex 32`")
		l.role(at, token)
		tokens = append(tokens, token)
	}
	return tokens
}

func (l *loader) tokenSecret(setting, path, variable string) string {
	secret, ok := l.secret(setting, path, variable)
	switch {
	case !ok:
	case strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r > '~' }):
		l.fail(setting, "the token has spaces, line breaks or characters outside ASCII, which a header cannot carry: give only the token")
	case len(secret) < minTokenLength || len(secret) > maxTokenLength:
		l.fail(setting, "a token needs %d to %d characters: make one with `openssl rand -hex 32`", minTokenLength, maxTokenLength)
	}
	return secret
}

func (l *loader) role(at string, token access.Token) {
	switch token.Role {
	case access.RoleScaler:
		if len(token.Clusters) == 0 {
			l.fail(at+".clusters", "a scaler without clusters could reserve nothing: list them, such as clusters: [batch]")
		}
		for i, cluster := range token.Clusters {
			if cluster != access.EveryCluster {
				l.name(fmt.Sprintf("%s.clusters[%d]", at, i), cluster)
			}
		}
	case access.RoleReader, access.RoleAdmin:
		if len(token.Clusters) > 0 {
			l.fail(at+".clusters", "only a scaler is limited to clusters: remove them, or use role: scaler")
		}
	default:
		l.fail(at+".role", "must be reader, scaler or admin")
	}
}
