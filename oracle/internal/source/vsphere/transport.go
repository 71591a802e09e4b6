package vsphere

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/headroom-oracle/headroom/internal/bytesize"
	"github.com/headroom-oracle/headroom/oracle/internal/source/remote"
)

const checkURL = "check that the url is vCenter's, and that vCenter has finished starting"

// newSOAPClient returns a client without a cookie, whose calls go through conn.
func newSOAPClient(conn *remote.Conn) (*soap.Client, error) {
	address, err := url.Parse(conn.Origin + "/sdk")
	if err != nil {
		return nil, err
	}
	client := soap.NewClient(address, false)
	client.Transport = boundedTransport{conn}
	return client, nil
}

// explainedError already names its cause and the next step.
type explainedError struct{ error }

func (e explainedError) Unwrap() error { return e.error }

func explained(format string, args ...any) error { return explainedError{fmt.Errorf(format, args...)} }

// boundedTransport lets only whole replies of a bounded size through, and no redirect.
type boundedTransport struct{ conn *remote.Conn }

func (t boundedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.conn.Client.Transport.RoundTrip(request)
	if err != nil {
		return nil, explainedError{t.conn.Explain(err)}
	}
	defer response.Body.Close()
	// SOAP sends its faults with the status 500.
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusInternalServerError {
		return nil, explained("%s was answered with %.80q: %s", request.URL, response.Status, checkURL)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, remote.MaxReply+1))
	switch {
	case err != nil:
		return nil, explainedError{t.conn.Explain(err)}
	case len(body) > remote.MaxReply:
		return nil, explained("a reply from %s has over %s: %s", request.URL, bytesize.Format(remote.MaxReply), checkURL)
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// faultError is vCenter's refusal of a call, or of one property.
type faultError struct {
	// fault is a pointer to one of the API's faults, or nil if its kind is unknown.
	fault types.BaseMethodFault
	text  string
}

func (e faultError) Error() string {
	return fmt.Sprintf("vCenter refused a call (%.200q): look for the cause in its vpxd log", e.text)
}

func isFault[Fault types.BaseMethodFault](err error) bool {
	refusal, _ := errors.AsType[faultError](err)
	_, ok := refusal.fault.(Fault)
	return ok
}

var errOddReply = explained("a reply is not that of vSphere's API: %s", checkURL)

// explain words the error of a call. It drops what the XML decoder says, which may quote the reply.
func explain(err error) error {
	if known, ok := errors.AsType[explainedError](err); ok {
		return known
	}
	if !soap.IsSoapFault(err) {
		return errOddReply
	}
	refusal := soap.ToSoapFault(err)
	known := faultError{text: refusal.String}
	switch fault := refusal.VimFault().(type) {
	case types.InvalidLogin:
		known.fault = &fault
	case types.NotAuthenticated:
		known.fault = &fault
	case types.NoPermission:
		known.fault = &fault
	case types.ManagedObjectNotFound:
		known.fault = &fault
	}
	return known
}

// call makes one call. A reply that lacks the call's result is an error.
func call[Request, Reply any](
	ctx context.Context, client soap.RoundTripper, method func(context.Context, soap.RoundTripper, *Request) (*Reply, error), request Request,
) (*Reply, error) {
	reply, err := method(ctx, client, &request)
	switch {
	case err != nil:
		return nil, explain(err)
	case reply == nil:
		return nil, errOddReply
	}
	return reply, nil
}
