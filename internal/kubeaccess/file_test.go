package kubeaccess_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/headroom-oracle/headroom/internal/kubeaccess"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

func (s *site) keepFile(path string) {
	var running sync.WaitGroup
	s.t.Cleanup(running.Wait)
	running.Go(func() { kubeaccess.InFile(s.access("home", 3*time.Second), path).Run(s.t.Context()) })
}

func awaitKubeconfig(t *testing.T, path string) (config *rest.Config) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var err error
		config, err = clientcmd.BuildConfigFromFlags("", path)
		assert.NoError(c, err)
	}, patience, tick)
	return config
}

func TestAFileGetsNewTokensAndThePrivateCA(t *testing.T) {
	s, dir := startSite(t), t.TempDir()
	s.config.InsecureSkipVerify = false
	ca, err := omnisim.ProxyCA()
	require.NoError(t, err)
	const key = "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "ca.pem"), append([]byte(key), ca...), 0o600))
	t.Setenv("SSL_CERT_FILE", filepath.Join(dir, "ca.pem"))
	path, began := filepath.Join(dir, "kubeconfig"), time.Now()
	s.keepFile(path)

	config := awaitKubeconfig(t, path)
	assert.Equal(t, ca, config.CAData)
	assert.Equal(t, served, callerFor(t, config)("hello"))
	assert.True(t, s.KubeTokens()[0].Expires.After(began.Add(time.Minute)), "a token outlasts client-go's next look at the file")
	info, err := os.Stat(config.BearerTokenFile)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	require.NoError(t, kubeaccess.CheckFile(path), "a restart takes the file up again")

	require.Eventually(t, func() bool {
		token, err := os.ReadFile(config.BearerTokenFile)
		return err == nil && string(token) != config.BearerToken
	}, patience, tick)
	assert.Equal(t, served, callerFor(t, awaitKubeconfig(t, path))("hello"))
}

func TestAFileWaitsForItsDirectoryAndSparesTheUsersOwn(t *testing.T) {
	t.Parallel()
	s, dir := startSite(t), t.TempDir()
	mine, later := filepath.Join(dir, "mine"), filepath.Join(dir, "later", "kubeconfig")
	require.NoError(t, os.WriteFile(mine, []byte("kind: Config"), 0o600))
	s.keepFile(mine)
	s.keepFile(later)
	require.Eventually(t, func() bool {
		return strings.Contains(s.log(), "Headroom did not write it") && strings.Contains(s.log(), "must exist, and be writable")
	}, patience, tick)
	text, err := os.ReadFile(mine)
	require.NoError(t, err)
	assert.Equal(t, "kind: Config", string(text))
	require.Error(t, kubeaccess.CheckFile(dir))

	require.NoError(t, os.Mkdir(filepath.Dir(later), 0o700))
	assert.Equal(t, served, callerFor(t, awaitKubeconfig(t, later))("hello"))
}
