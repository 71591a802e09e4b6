package kubeaccess

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// transport puts the current token on each request.
type transport struct {
	access *Access
	next   http.RoundTripper
}

// RoundTrip sends a request once more if the proxy refused its token. Kubernetes has not seen such a request.
func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	held, err := t.access.current(request.Context())
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	response, err := t.send(request, request.Body, held.Token)
	if err != nil || !refusesToken(response) || !t.access.refusals.Allow() {
		return response, err
	}
	if fresh, err := t.access.replace(request.Context(), held.Token); err == nil {
		if body, ok := bodyAgain(request); ok {
			_ = response.Body.Close()
			return t.send(request, body, fresh.Token)
		}
	}
	return response, nil
}

// WrappedRoundTripper lets client-go reach the connections.
func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t *transport) send(request *http.Request, body io.ReadCloser, token string) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Body = body
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := t.next.RoundTrip(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fmt.Errorf("the certificate of Omni's Kubernetes proxy is not trusted: "+
			"point SSL_CERT_FILE at its CA, or set omni.insecureSkipVerify (%w)", err)
	}
	return response, err
}

// refusesToken knows the proxy's two refusals. It answers 403 for a cluster that was made again under
// the same name. Kubernetes' own 403 differs in that it has a body of its own types.
func refusesToken(response *http.Response) bool {
	contentType := response.Header.Get("Content-Type")
	return response.StatusCode == http.StatusUnauthorized ||
		response.StatusCode == http.StatusForbidden && !strings.HasPrefix(contentType, "application/")
}

func bodyAgain(request *http.Request) (body io.ReadCloser, ok bool) {
	if request.GetBody == nil {
		return request.Body, request.Body == nil || request.Body == http.NoBody
	}
	body, err := request.GetBody()
	return body, err == nil
}
