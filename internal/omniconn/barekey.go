package omniconn

import (
	"strings"

	"github.com/siderolabs/go-api-signature/pkg/serviceaccount"
)

// keyPrefix stands before a key wherever Omni shows one.
const keyPrefix = serviceaccount.OmniServiceAccountKeyEnvVar + "="

// BareKey takes the key out of what omnictl prints, or Omni's page shows, for a service account.
// Text with no such key, or with several, comes back as it is.
func BareKey(text string) string {
	if strings.Count(text, keyPrefix) != 1 {
		return text
	}
	_, rest, _ := strings.Cut(text, keyPrefix)
	// An editor may have wrapped the key. It ends before a line that is blank, a sentence or another variable.
	var key strings.Builder
	for line := range strings.Lines(rest) {
		line = strings.TrimSpace(line)
		if line == "" || strings.ContainsAny(line, " _") {
			break
		}
		key.WriteString(line)
	}
	return strings.Trim(key.String(), `"'`)
}
