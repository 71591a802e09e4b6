package released

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/siderolabs/go-api-signature/pkg/pgp"
	"github.com/siderolabs/go-api-signature/pkg/serviceaccount"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/testcert"
	"github.com/headroom-oracle/headroom/oracle/internal/config"
)

// writeSecrets makes the keys that the files name, so that none is kept in the repository.
// It returns a replacer of what differs from run to run.
func writeSecrets(t *testing.T, dir string) *strings.Replacer {
	key, err := pgp.GenerateKey("reader", "", "reader@example.com", time.Hour)
	require.NoError(t, err)
	omniKey, err := serviceaccount.Encode("reader", key)
	require.NoError(t, err)
	ca, err := testcert.NewCA()
	require.NoError(t, err)
	server, err := ca.Server()
	require.NoError(t, err)
	write(t, filepath.Join(dir, "omni-reader.key"), []byte(omniKey))
	write(t, filepath.Join(dir, "ca.pem"), ca.PEM())
	write(t, filepath.Join(dir, "cert.pem"), server.CertPEM)
	write(t, filepath.Join(dir, "key.pem"), server.KeyPEM)
	write(t, filepath.Join(dir, "phone.url"), []byte("ntfy://ntfy.example/headroom"))
	for _, name := range []string{"truenas.key", "webhook.secret", "admin.token", "reader.token", "scaler-batch.token", "scaler-dev.token"} {
		write(t, filepath.Join(dir, name), []byte("1-the-secret-in-"+name))
	}
	return strings.NewReplacer(dir, "DIR", omniKey, "OMNI-KEY", base64.StdEncoding.EncodeToString(ca.PEM()), "CA")
}

func TestItsConfigurationFilesMeanWhatTheyMeant(t *testing.T) {
	inEachRelease(t, func(t *testing.T, release string) {
		kept, dir := filepath.Join(release, "config"), t.TempDir()
		if *record != "" {
			recordInit(t, filepath.Join(kept, "init.yaml"))
		}
		require.NoError(t, os.CopyFS(dir, os.DirFS(kept)))
		stable := writeSecrets(t, dir)
		for _, name := range []string{"least", "every-key", "init"} {
			cfg, err := config.Load(filepath.Join(dir, name+".yaml"), func(string) string { return "" })
			require.NoError(t, err)
			loaded := encode(t, settingsOf(t, cfg))
			expect(t, filepath.Join(kept, name+".json"), []byte(stable.Replace(string(loaded))))
		}
	})
}
