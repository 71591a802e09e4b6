package omniconn_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/internal/omniconn"
)

func TestAKeyIsFoundInWhatOmniShows(t *testing.T) {
	for _, text := range []string{
		"a2V5+/==",
		"OMNI_SERVICE_ACCOUNT_KEY=a2V5+/==",
		"export OMNI_ENDPOINT=https://omni.lan\nexport OMNI_SERVICE_ACCOUNT_KEY=\"a2V5+/==\"",
		"OMNI_SERVICE_ACCOUNT_KEY=a2V5+/==\r\nOMNI_ENDPOINT=https://omni.lan",
		"Set the following:\nOMNI_SERVICE_ACCOUNT_KEY=a2V5\n+/==\n\nNote: Store the key securely\n",
	} {
		assert.Equal(t, "a2V5+/==", omniconn.BareKey(text), "%q", text)
	}
}
