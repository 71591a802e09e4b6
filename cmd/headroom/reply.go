package main

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/cli"
)

const maxReplySize = 64 << 20

// errNoAnswer marks a request that the oracle may or may not have acted on.
var errNoAnswer = errors.New("no answer")

// refusal is the oracle's "no".
type refusal struct{ restv1.Problem }

func (r *refusal) Error() string {
	if r.Status == http.StatusUnauthorized {
		return r.Detail + "\nGive a token with --token-file or HEADROOM_TOKEN."
	}
	return r.Detail
}

// ask makes one call of the generated client and decodes its reply. Errors
// carry their exit code.
func ask[T any](call func() (*http.Response, error)) (T, error) {
	var value T
	response, err := call()
	if err != nil {
		return value, transportError(err)
	}
	defer response.Body.Close()
	server := response.Request.URL.Host
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplySize+1))
	if err != nil {
		return value, cli.WithCode(exitUnavailable, fmt.Errorf("%w from %s: %w", errNoAnswer, server, err))
	}
	if len(body) > maxReplySize {
		return value, fmt.Errorf("the reply of %s is larger than %d MiB: ask for less", server, maxReplySize>>20)
	}

	var problem restv1.Problem
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	switch {
	case response.StatusCode < 300 && mediaType == "application/json" && json.Unmarshal(body, &value) == nil:
		return value, nil
	case mediaType == "application/problem+json" && json.Unmarshal(body, &problem) == nil && problem.Code != "":
		return value, cli.WithCode(exitCodeOf(problem.Code), &refusal{problem})
	}
	return value, foreignReply(response)
}

// foreignReply explains a reply that came from a proxy or another program.
func foreignReply(response *http.Response) error {
	code, hint := cli.ExitFailure, "check that --server names the oracle's REST listener"
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		code = exitDenied
	case status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout:
		return cli.WithCode(exitUnavailable, fmt.Errorf("%w from the oracle behind %s (HTTP %s): check that it is running",
			errNoAnswer, response.Request.URL.Host, response.Status))
	case response.Header.Get("Location") != "":
		hint = fmt.Sprintf("it redirects to %.200q; give the final address with --server", response.Header.Get("Location"))
	case status == http.StatusBadRequest && response.Request.URL.Scheme == "http":
		hint = "if it serves TLS, use https://"
	}
	return cli.WithCode(code, fmt.Errorf("%s does not answer as an oracle does (HTTP %s): %s",
		response.Request.URL.Host, response.Status, hint))
}

func transportError(err error) error {
	failure, ok := errors.AsType[*url.Error](err)
	if !ok {
		return err
	}
	if errors.Is(err, context.Canceled) {
		return fmt.Errorf("%w: interrupted", errNoAnswer)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w: give the oracle's authority with --ca-file, and in --server a name that its certificate lists", failure.Err)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return errors.New("the server does not use TLS: use http://, or give the oracle a certificate")
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		err = fmt.Errorf("cannot reach the oracle (%w): start it with 'headroom serve', or name it with --server or HEADROOM_SERVER", op)
	} else {
		err = fmt.Errorf("%w from %s (%w): check the oracle's log, and that --server names its REST listener",
			errNoAnswer, failure.URL, failure.Err)
	}
	return cli.WithCode(exitUnavailable, err)
}
