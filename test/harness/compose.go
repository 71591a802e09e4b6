package harness

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Service is what a Compose file says about how one program runs.
type Service struct {
	Entrypoint, Command []string
	WorkingDir          string `json:"working_dir"`
	Environment         map[string]string
	Volumes             []Mount
	Healthcheck         struct{ Test []string }
	User                string
	ReadOnly            bool   `json:"read_only"`
	NetworkMode         string `json:"network_mode"`
}

// Mount is a directory of the host in a container.
type Mount struct {
	Source, Target string
	ReadOnly       bool `json:"read_only"`
}

// NeedCompose is the path of the program behind `docker compose`, or skips the test.
func NeedCompose(t testing.TB) string {
	t.Helper()
	path := Need(t, "docker-compose")
	version, err := exec.Command(path, "version", "--short").Output()
	require.NoError(t, err)
	if strings.HasPrefix(string(version), "1.") {
		t.Skip("SKIPPED, NOT PASSED: docker-compose is version 1, which TrueNAS does not use; `make test` installs what it can")
	}
	return path
}

// ParseCompose returns the services of a Compose file that uses no variable.
func ParseCompose(t testing.TB, text string) map[string]Service {
	t.Helper()
	require.NotContains(t, strings.ReplaceAll(text, "$$", ""), "$", "Compose would fill in a variable")
	var file struct{ Services map[string]Service }
	require.NoError(t, yaml.Unmarshal([]byte(strings.ReplaceAll(text, "$$", "$")), &file))
	return file.Services
}
