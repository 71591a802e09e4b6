package observer

import (
	"fmt"
	"net/http"

	"github.com/headroom-oracle/headroom/internal/fleet"
)

// ReadOnly wraps the transport of a Kubernetes client, so that nothing but a read leaves the process.
func ReadOnly(next http.RoundTripper) http.RoundTripper { return readOnly{next} }

type readOnly struct{ next http.RoundTripper }

func (t readOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	// A GET that asks for an upgrade can run a command in a pod.
	isRead := request.Method == http.MethodGet && request.Header.Get("Upgrade") == ""
	if isRead {
		return t.next.RoundTrip(request)
	}
	if request.Body != nil {
		request.Body.Close()
	}
	return nil, fmt.Errorf("a write to Kubernetes was not sent, because %w", fleet.ErrObserving)
}
