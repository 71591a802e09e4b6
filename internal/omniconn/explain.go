package omniconn

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/grpc/codes"
)

// Explain wraps an error from State with its cause and the fix, where it knows
// them. Other errors, and nil, are returned as they are.
func (c *Conn) Explain(err error) error {
	if err == nil {
		return nil
	}
	if advice := c.advice(err); advice != "" {
		return fmt.Errorf("%s (%w)", advice, err)
	}
	return err
}

// IsDenial says whether an error from State is about the key, and not about reaching Omni.
func IsDenial(err error) bool {
	if err == nil {
		return false
	}
	says := func(text string) bool { return strings.Contains(err.Error(), text) }
	// gRPC turns the 401 or 403 of a proxy on the way into the same codes.
	isOmnis := !says("unexpected HTTP status")
	return isOmnis && (says("code = Unauthenticated ") || says("code = PermissionDenied ") || says("failed to sign"))
}

// advice goes by an error's text, which is all that COSI and gRPC's transport
// keep of most causes.
func (c *Conn) advice(err error) string {
	says := func(text string) bool { return strings.Contains(err.Error(), text) }
	hasCode := func(code codes.Code) bool { return says("code = " + code.String() + " ") }
	omni, account := "Omni at "+c.address, "the service account"
	inUse, unreadable := c.config.account()
	if unreadable == nil {
		account = fmt.Sprintf("service account %q", inUse.Name)
	}
	switch {
	case (hasCode(codes.Unauthenticated) || says("failed to sign")) && unreadable == nil && inUse.Key.IsExpired(0):
		return "the key of " + account + " has expired: make a new one with `omnictl serviceaccount renew`"
	case says("unexpected HTTP status"), says("unexpected content-type"), hasCode(codes.Unimplemented):
		return c.address + " does not answer as Omni's API: check the endpoint, and that any proxy before it passes gRPC"
	case hasCode(codes.Unauthenticated):
		return omni + " rejects the key of " + account +
			": check that `omnictl serviceaccount list` shows it there, and that both clocks agree within 5 minutes"
	case hasCode(codes.PermissionDenied):
		return fmt.Sprintf("%s denies %s access: "+
			"use one made with `omnictl serviceaccount create NAME --use-user-role=false --role %s`", omni, account, c.needs)
	case says("failed to get cluster UUID"):
		return omni + " has no such cluster: compare the name with `omnictl get clusters`"
	case says("x509: certificate has expired"):
		return "the certificate of " + omni + " is out of date: renew it, or correct this machine's clock"
	case says("x509: certificate is valid for"), says("x509: cannot validate certificate for"):
		return "the certificate of " + omni + " is for another name: use that name in the endpoint"
	case says("x509:"):
		return "the certificate of " + omni + " is not trusted: point SSL_CERT_FILE at its CA, or set insecureSkipVerify"
	case says("does not look like a TLS handshake"):
		return omni + " does not speak TLS: check the port, or use http://"
	case says("server preface") && !strings.HasPrefix(c.address, "https:"):
		return omni + " hung up on a connection without TLS: use https://, and check the port"
	case errors.Is(err, context.DeadlineExceeded), hasCode(codes.DeadlineExceeded):
		return omni + " did not answer in time: check its load and the network"
	case hasCode(codes.Unavailable):
		return omni + " is unreachable: check the endpoint, the network and that Omni is running"
	}
	return ""
}
