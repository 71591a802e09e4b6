package truenas

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const (
	oldestRelease   = "25.04.2"
	allowlistAdvice = "add this machine to Allowed IP Addresses in the settings of TrueNAS"
	maxQuoted       = 200

	codeMethodNotFound = -32601
	codeTooManyCalls   = -32000

	errnoAccess           = 13
	errnoBusy             = 16
	errnoNotAuthenticated = 207
)

// callError is the host's refusal of one call. It has no field for the trace,
// whose stack frames can hold secrets.
type callError struct {
	method  string
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    struct {
		Errno  int    `json:"error"`
		Reason string `json:"reason"`
	} `json:"data"`
}

func (e *callError) Error() string {
	switch {
	case e.Code == codeMethodNotFound:
		return fmt.Sprintf("TrueNAS has no method %s: its release is too old, so upgrade it to %s or later", e.method, oldestRelease)
	case e.Code == codeTooManyCalls:
		return fmt.Sprintf("TrueNAS has too many calls running to take %s: if this lasts, check its load", e.method)
	case e.loggedOut():
		return fmt.Sprintf("TrueNAS ended the login before %s: if this lasts, check the API key's expiry and the host's clock", e.method)
	case e.Data.Errno == errnoAccess:
		return fmt.Sprintf("the API key may not call %s: give its user the READONLY_ADMIN role", e.method)
	case e.Data.Errno == errnoBusy && strings.HasPrefix(e.method, "auth."):
		return "TrueNAS's rate limit of 20 logins a minute from this address is used up: look for another client here that keeps logging in"
	default:
		return fmt.Sprintf("%s failed with %s: see /var/log/middlewared.log on TrueNAS", e.method, quote(e.Message+": "+e.Data.Reason))
	}
}

func (e *callError) loggedOut() bool {
	return e.Data.Errno == errnoNotAuthenticated ||
		e.Data.Errno == errnoAccess && strings.Contains(strings.ToLower(e.Data.Reason), "expired")
}

func isMethodNotFound(err error) bool {
	refusal, ok := errors.AsType[*callError](err)
	return ok && refusal.Code == codeMethodNotFound
}

func isLoggedOut(err error) bool {
	refusal, ok := errors.AsType[*callError](err)
	return ok && refusal.loggedOut()
}

// needsLogin includes a missing role, since roles are fixed at login.
func needsLogin(err error) bool {
	refusal, ok := errors.AsType[*callError](err)
	return ok && (refusal.loggedOut() || refusal.Data.Errno == errnoAccess)
}

// quote makes the host's text fit for a log: one short, escaped line that
// stops where a dataset's passphrase could follow.
func quote(text string) string {
	text, _, _ = strings.Cut(text, "\n")
	text, _, _ = strings.Cut(text, "org.omni:passphrase")
	if len(text) > maxQuoted {
		text = text[:maxQuoted] + "..."
	}
	return strconv.Quote(text)
}
