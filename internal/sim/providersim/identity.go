package providersim

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
)

const (
	managedMarker     = "Managed by Omni infra provider"
	requestIDProperty = "org.omni:request-id"
)

var (
	separators         = regexp.MustCompile(`[^A-Za-z0-9]+`)
	describedRequestID = regexp.MustCompile(`^` + managedMarker + ` \(request-id: (.+)\)$`)
)

// VMName is the name that a provider gives the VM of a request. Different requests can share one.
func VMName(providerID, requestID string) string {
	return strings.TrimSuffix(separators.ReplaceAllString("omni_"+providerID+"_"+requestID, "_"), "_")
}

func vmDescription(requestID string) string {
	return fmt.Sprintf("%s (request-id: %s)", managedMarker, requestID)
}

// zvolFor describes disk number index of a request, the root disk being 0.
func zvolFor(requestID string, index int, d disk) nassim.Zvol {
	zvol := nassim.Zvol{
		Name:      d.base() + "/omni-vms/" + requestID,
		Size:      d.GiB * nassim.GiB,
		Encrypted: d.Encrypted,
		Properties: map[string]string{
			"org.omni:managed":  "true",
			"org.omni:provider": "truenas", // whatever the provider's ID
			requestIDProperty:   requestID,
		},
	}
	if index > 0 {
		zvol.Name += fmt.Sprintf("-disk-%d", index)
	}
	if d.Encrypted {
		zvol.Properties["org.omni:passphrase"] = rand.Text()
	}
	return zvol
}
