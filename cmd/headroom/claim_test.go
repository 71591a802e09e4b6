package main

import (
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/cli"
)

const givingWay = "timezone: Asia/Tokyo\nclusters: {dev: {reclaim: all}, batch: {}}"

// fill has cluster dev borrow the whole host, and returns the hold's ID.
func fill(t *testing.T, user variables) string {
	t.Helper()
	return answer[restv1.Reservation](t, user, cli.ExitOK, "reserve", "small", "--count=10", "--cluster=dev", "--ttl=1h").ID
}

func TestLifeOfAClaim(t *testing.T) {
	t.Parallel()
	_, user := startOracle(t, writeConfig(t, startNAS(t, "plex"), givingWay))
	assert.Contains(t, user.want(t, cli.ExitOK, "claim", "--memory=16Gi", "--ttl=2h", "--dry-run").stdout, "Nothing would be drained")
	assert.Equal(t, "Nothing is claimed.\n", user.want(t, cli.ExitOK, "claims").stdout)
	assert.Contains(t, user.want(t, exitNoRoom, "claim", "--memory=1Ti", "--ttl=2h").stderr, "1 TiB")

	forVM := []string{"claim", "--memory=16Gi", "--ttl=2h", "--wait", "--note=Windows", "--idempotency-key=vm"}
	assert.Contains(t, user.want(t, cli.ExitOK, forVM...).stdout, "a VM of that size can be started now")
	id := answer[restv1.Claim](t, user, cli.ExitOK, forVM...).ID
	assert.Regexp(t, id+` +met +16 GiB on host nas .* Windows`, user.want(t, cli.ExitOK, "claims").stdout)
	assert.Contains(t, user.want(t, cli.ExitOK, "plan").stdout, id)
	assert.Equal(t, 6, fits(t, user))
	user.want(t, cli.ExitOK, "unclaim", id)
	user.want(t, exitNotFound, "unclaim", "nothing")
	assert.Equal(t, 10, fits(t, user))

	morning := user.want(t, cli.ExitOK, "claim", "--cluster=batch", "--class=small", "--count=8", "--from=06:00", "--until=09:00").stdout
	assert.Regexp(t, `8 of class small in cluster batch, from .* 06:00 until .* 09:00 \(Asia/Tokyo\)`, morning)
	assert.Equal(t, "00:00", answer[restv1.ClaimList](t, user, cli.ExitOK, "claims").Claims[0].Until.Format("15:04"))
}

func TestWrongUseOfClaimIsNamedWithoutAnOracle(t *testing.T) {
	for flags, mention := range map[string]string{
		"--ttl=1h":                                "[memory cluster]",
		"--memory=1Gi":                            "[ttl until]",
		"--cluster=a --ttl=1h":                    "[class count]",
		"--memory=1Gi --ttl=1h --wait --dry-run":  "no claim to wait for",
		"--memory=1Gi --ttl=1h --wait-timeout=1m": "needs --wait",
	} {
		assert.Contains(t, variables{}.want(t, cli.ExitUsage, strings.Fields("claim "+flags)...).stderr, mention)
	}
}

func TestAWaitThatFailsSaysWhyAndWhatIsLeft(t *testing.T) {
	t.Parallel()
	_, user := startOracle(t, writeConfig(t, startNAS(t, "plex"), givingWay))
	fill(t, user)
	wait := []string{"claim", "--memory=16Gi", "--ttl=2h", "--wait", "--idempotency-key=vm"}

	unmet := answer[restv1.Claim](t, user, exitNoRoom, append(wait, "--wait-timeout=10ms")...)
	assert.False(t, unmet.Met)
	assert.Contains(t, user.want(t, exitNoRoom, append(wait, "--wait-timeout=10ms")...).stderr, "headroom unclaim "+unmet.ID)

	interrupted := user.spawn(t, wait...)
	interrupted.await(t, "not met yet")
	assert.Equal(t, cli.ExitFailure, interrupted.stop(t, os.Interrupt))
	assert.Contains(t, interrupted.output(), "headroom unclaim "+unmet.ID)

	ended := user.spawn(t, wait...)
	ended.await(t, "not met yet")
	user.want(t, cli.ExitOK, "unclaim", unmet.ID)
	assert.Equal(t, exitConflict, ended.exitCode(t))
	assert.Contains(t, ended.output(), "was ended by an admin")
}

func TestAWaitOutlastsARestartOfTheOracle(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", anyPort)
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	config := writeConfig(t, startNAS(t, "plex"), givingWay)
	require.NoError(t, os.WriteFile(config, []byte(strings.Replace(readFile(t, config), anyPort, listener.Addr().String(), 1)), 0o600))
	server, user := startOracle(t, config)
	hold := fill(t, user)

	waiter := user.spawn(t, "claim", "--memory=16Gi", "--ttl=2h", "--wait")
	waiter.await(t, "not met yet")
	server.stop(t, syscall.SIGKILL)
	waiter.await(t, "The oracle is away")
	startOracle(t, config)
	user.want(t, cli.ExitOK, "release", hold)

	assert.Equal(t, cli.ExitOK, waiter.exitCode(t))
	assert.Contains(t, waiter.output(), "can be started now")
	claims := answer[restv1.ClaimList](t, user, cli.ExitOK, "claims").Claims
	require.Len(t, claims, 1)
	assert.Equal(t, 2*time.Hour, claims[0].Until.Sub(claims[0].From))
}
