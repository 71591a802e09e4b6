package oracle

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	// nextToken is as long as readerToken.
	nextToken = "second-0123456789"
	// reloadPatience is many times the two seconds that a reload takes.
	reloadPatience = 20 * time.Second

	refusedLine  = "the configuration file was refused"
	reloadedLine = "the configuration was reloaded"
)

func (s *site) awaitLog(text string) {
	s.t.Helper()
	require.Eventually(s.t, func() bool { return strings.Contains(s.log.String(), text) }, reloadPatience, tick, "no %q in the log", text)
}

// awaitNextToken waits until nextToken has taken the place of readerToken.
func (s *site) awaitNextToken() {
	s.t.Helper()
	get := s.connectREST()
	deadline := time.Now().Add(reloadPatience)
	for get("/v1/capacity", nextToken) != http.StatusOK {
		require.True(s.t, time.Now().Before(deadline), "the new token is still refused")
		time.Sleep(10 * tick)
	}
	assert.Equal(s.t, http.StatusUnauthorized, get("/v1/capacity", readerToken))
}

// rewriteUnnoticeably changes a file's content and keeps its time.
func (s *site) rewriteUnnoticeably(name, content string, modified time.Time) {
	s.write(name, content)
	require.NoError(s.t, os.Chtimes(s.path(name), modified, modified))
}

func TestARefusedReloadIsTriedAgainWhenItsFileAppears(t *testing.T) {
	t.Parallel()
	s := startSite(t, withTokens)
	s.configure(strings.Replace(withTokens, "reader.token", "later/next.token", 1))
	s.awaitLog(refusedLine)
	time.Sleep(3 * checkInterval)
	assert.Equal(t, 1, strings.Count(s.log.String(), refusedLine), "nothing is tried while nothing changes")

	s.write("later/next.token", nextToken)
	s.awaitNextToken()
}

func TestARefusedReloadIsTriedAgainWhenItsClassFileIsMended(t *testing.T) {
	t.Parallel()
	s := startSite(t, "")
	s.write("classes.yaml", "[")
	s.configure("classFiles: [classes.yaml]")
	s.awaitLog(refusedLine)
	s.write("classes.yaml", "metadata: {type: MachineClasses.omni.sidero.dev, id: gpu}\nspec: {matchlabels: [gpu]}")
	s.awaitLog(reloadedLine)
}

func TestASwapOfEqualSizeAndTimeIsSeen(t *testing.T) {
	t.Parallel()
	modified := time.Unix(1, 0)
	s := newSite(t, withTokens)
	s.rewriteUnnoticeably("reader.token", readerToken, modified)
	s.start()
	s.rewriteUnnoticeably("reader.token", nextToken, modified)
	s.awaitNextToken()
}

// Kubernetes links each file through ..data, and renames a new link over that one.
func TestASwapOfLinksIsSeen(t *testing.T) {
	t.Parallel()
	s := newSite(t, strings.Replace(withTokens, "reader.token", "mount/token", 1))
	publish := func(folder, token string) {
		s.rewriteUnnoticeably("mount/"+folder+"/token", token, time.Unix(1, 0))
		require.NoError(t, os.Symlink(folder, s.path("mount/..data_tmp")))
		require.NoError(t, os.Rename(s.path("mount/..data_tmp"), s.path("mount/..data")))
	}
	publish("..first", readerToken)
	require.NoError(t, os.Symlink("..data/token", s.path("mount/token")))
	s.start()
	publish("..second", nextToken)
	s.awaitNextToken()
}

func TestATokenFileThatAVariableNamesIsWatched(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.variables = map[string]string{"HEADROOM_TOKEN_FILE": s.path("reader.token")}
	s.start()
	s.write("reader.token", nextToken)
	s.awaitNextToken()
}

func TestPatienceAndFloorShiftsAreReloaded(t *testing.T) {
	t.Parallel()
	s := startSite(t, withTokens)
	text, err := os.ReadFile(s.path("headroom.yaml"))
	require.NoError(t, err)
	const memory = `memory: {patience: 7s, shifts: [{days: [sun], from: "00:00", to: "06:00", arcFloor: 20Gi}]}, `
	s.write("headroom.yaml", strings.Replace(string(text), "defaultPool:", memory+"defaultPool:", 1)+"timezone: UTC\n")

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Contains(c, s.read(c, "/v1/snapshot"), fmt.Sprint(`"Patience":`, int64(7*time.Second)))
		assert.Contains(c, s.read(c, "/v1/forecast"), fmt.Sprint(`"arcFloor":`, 20<<30))
	}, reloadPatience, 10*tick)
}

// read returns the body of a reply to the reader.
func (s *site) read(t require.TestingT, path string) string {
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, "http://"+s.RESTAddr()+path, nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+readerToken)
	reply, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	return string(body)
}
