package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/oracle/internal/config"
)

const pastedSecret = secretMark + "/" + secretMark

func TestNoKeyEchoesASecretGivenForItsFile(t *testing.T) {
	f := newFolder(t)
	for where, text := range map[string]string{
		":2: hosts[0].truenas.apiKeyFile:": strings.Replace(oneHost, "truenas.key", "SECRET", 1),
		":3: omni.serviceAccountKeyFile:":  oneHost + "omni: {endpoint: 'https://omni.lan', serviceAccountKeyFile: SECRET}",
		":3: tls.keyFile:":                 oneHost + "tls: {certFile: cert.pem, keyFile: SECRET}",
		":3: tokens[0].tokenFile:":         oneHost + "tokens: [{name: a, role: admin, tokenFile: SECRET}]",
		":3: notifications[0].urlFile:":    oneHost + "notifications: [{name: a, urlFile: 'ntfy://ntfy.lan/SECRET'}]",
		":3: notifications[0].secretFile:": oneHost + "notifications: [{name: a, url: 'https://hook.lan', secretFile: SECRET}]",
	} {
		_, err := f.load(strings.Replace(text, "SECRET", pastedSecret, 1), nil)
		if assert.ErrorContains(t, err, where) {
			assert.ErrorContains(t, err, "put the secret in a file")
			assert.NotContains(t, err.Error(), secretMark)
		}
	}
}

func TestNoVariableEchoesASecretGivenForItsFile(t *testing.T) {
	for _, name := range []string{"TRUENAS_API_KEY_FILE", "OMNI_SERVICE_ACCOUNT_KEY_FILE", "HEADROOM_TOKEN_FILE"} {
		_, err := config.Load("", variables{"TRUENAS_HOST": "nas.lan", name: pastedSecret}.get)
		if assert.ErrorContains(t, err, name+": the file that it names does not exist") {
			assert.NotContains(t, err.Error(), secretMark)
		}
	}
}
