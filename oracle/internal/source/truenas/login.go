package truenas

import (
	"errors"
	"fmt"
)

const renewAdvice = "reset it in TrueNAS, and make sure that no proxy forwards it to the HTTP port, which revokes it"

type loginRequest struct {
	Mechanism string `json:"mechanism"`
	Username  string `json:"username"`
	APIKey    string `json:"api_key"`
	Options   struct {
		UserInfo bool `json:"user_info"`
	} `json:"login_options"`
}

type loginReply struct {
	Type string `json:"response_type"`
}

// login may be tried once on a connection: 25.04 mishandles a second attempt.
func login(c *conn, username, key string) error {
	if username == "" {
		return loginByKeyAlone(c, key)
	}
	reply, err := ask[loginReply](c, "auth.login_ex", loginRequest{Mechanism: "API_KEY_PLAIN", Username: username, APIKey: key})
	if err != nil {
		return err
	}
	switch reply.Type {
	case "SUCCESS":
		return nil
	case "AUTH_ERR":
		return fmt.Errorf("TrueNAS rejected the API key of user %q: check that the key is complete and belongs to that user", username)
	case "EXPIRED":
		return errors.New("the API key has expired or was revoked: " + renewAdvice)
	case "DENIED":
		return fmt.Errorf("user %q may not use the API: give that user the READONLY_ADMIN role", username)
	case "REDIRECT":
		return errors.New("this is the standby controller: set url to the active one or to their shared address")
	default:
		return fmt.Errorf("TrueNAS answered the login with %s: use the key of a user who needs no second factor", quote(reply.Type))
	}
}

func loginByKeyAlone(c *conn, key string) error {
	accepted, err := ask[bool](c, "auth.login_with_api_key", key)
	switch {
	case isMethodNotFound(err):
		return errors.New("this TrueNAS takes no API key without its owner: set username")
	case err == nil && !accepted:
		return errors.New("TrueNAS rejected the API key: check that it is complete and that its user has the READONLY_ADMIN role; if it has expired or was revoked, " + renewAdvice)
	default:
		return err
	}
}
