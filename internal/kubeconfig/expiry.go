package kubeconfig

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/headroom-oracle/headroom/internal/credential"
)

// expiryOf is the first end among the token, the client's certificate and the authorities.
// A token that comes from a file or a program is left out: client-go renews those.
func expiryOf(config *rest.Config) credential.Expiry {
	expiry := credential.Earliest(
		credential.OfChain(credential.Certificates(config.CertData)...),
		credential.OfAuthorities(credential.Certificates(config.CAData)),
	)
	if config.BearerTokenFile != "" {
		return expiry
	}
	return credential.Earliest(expiry, expiryOfToken(config.BearerToken))
}

// expiryOfToken is zero for a token that is no JWT.
func expiryOfToken(token string) credential.Expiry {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return credential.Expiry{}
	}
	var claims struct {
		Issued  float64 `json:"iat"`
		Expires float64 `json:"exp"`
	}
	text, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(text, &claims) != nil || claims.Expires <= 0 {
		return credential.Expiry{}
	}
	return credential.Between(time.Unix(int64(claims.Issued), 0), time.Unix(int64(claims.Expires), 0))
}
