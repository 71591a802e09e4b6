package main

import (
	"net"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/cli"
)

// startDemo takes the length of a day. With 0, the first answers hold however slow the test is.
func startDemo(t *testing.T, env variables, day string) (*process, variables) {
	t.Helper()
	demo := env.spawn(t, "demo", "--day", day, "--log-level=warn", "--listen", anyPort, "--grpc-listen", anyPort)
	demo.await(t, "Ctrl-C")
	return demo, variables{"HEADROOM_SERVER": demo.await(t, `http://[\d.:]+`)}
}

func assertEmpty(t *testing.T, dir string) {
	t.Helper()
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestDemo(t *testing.T) {
	t.Parallel()
	tmp := t.TempDir()
	// Variables meant for a real oracle must not reach the demo's.
	demo, user := startDemo(t, variables{"TMPDIR": tmp, "HEADROOM_TOKEN": "token-0123456789abcdef0123456789"}, "0")
	assert.Contains(t, demo.output(), "simulated")
	assert.Contains(t, demo.output(), "make-believe")
	demo.await(t, "13:00  Both clusters")
	assert.Regexp(t, `(?m)^worker .* 8 GiB .* 2 +memory`, demo.output())

	fitsByGiB := map[int64]int{}
	for _, class := range answer[restv1.Capacity](t, user, cli.ExitOK, "capacity").Classes {
		fitsByGiB[class.Shape.Memory>>30] = class.Fits
	}
	assert.Subset(t, fitsByGiB, map[int64]int{8: 2, 64: 0})

	named := answer[restv1.Reservation](t, user, cli.ExitOK,
		"reserve", "worker", "--cluster=batch", "--name=w1", "--name=w2,w3", "--min-count=1")
	assert.Equal(t, []string{"w1", "w2"}, named.Names)

	assert.Equal(t, cli.ExitOK, demo.stop(t, syscall.SIGINT))
	assert.NotRegexp(t, "level=(WARN|ERROR)", demo.output())
	assertEmpty(t, tmp)
	assertEmpty(t, demo.cmd.Dir)
}

func TestDemoCurlLinesWork(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("SKIPPED: curl is not installed, so the lines that the demo prints were not tried")
	}
	demo, user := startDemo(t, variables{}, "0")
	lines := regexp.MustCompile(`(?m)^ +(curl .*)$`).FindAllStringSubmatch(demo.output(), -1)
	require.NotEmpty(t, lines)
	for _, line := range lines {
		shell := exec.CommandContext(t.Context(), "sh", "-c", line[1]+" --fail --silent --show-error")
		shell.Env = []string{"PATH=" + os.Getenv("PATH")}
		reply, err := shell.CombinedOutput()
		require.NoError(t, err, "%s\n%s", line[1], reply)
		assert.NotEmpty(t, reply, line[1])
	}
	reserved := answer[restv1.ReservationList](t, user, cli.ExitOK, "reservations").Reservations
	require.Len(t, reserved, 1)
	assert.Equal(t, "worker", reserved[0].Class)
}

func TestTheDemosClockBringsTheScenes(t *testing.T) {
	t.Parallel()
	demo, _ := startDemo(t, variables{}, "30s")
	demo.await(t, `(?s)13:00  Both clusters.*18:00  At night.*dev has handed over`)
	assert.Equal(t, cli.ExitOK, demo.stop(t, syscall.SIGTERM))
}

func TestDemoOnATakenPort(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", anyPort)
	require.NoError(t, err)
	defer taken.Close()
	for _, flag := range []string{"--listen", "--grpc-listen"} {
		tmp := t.TempDir()
		demo := variables{"TMPDIR": tmp}.spawn(t, "demo", "--listen", anyPort, "--grpc-listen", anyPort, flag, taken.Addr().String())
		assert.Equal(t, cli.ExitFailure, demo.exitCode(t))
		assert.Regexp(t, regexp.QuoteMeta(taken.Addr().String())+" is in use.* "+flag+" ", demo.output())
		assertEmpty(t, tmp)
	}
}
