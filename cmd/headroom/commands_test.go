package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/testcert"
)

func fits(t *testing.T, user variables) int {
	t.Helper()
	return answer[restv1.Fit](t, user, cli.ExitOK, "capacity", "small").Fits
}

func TestCapacityAndMachines(t *testing.T) {
	t.Parallel()
	_, user := startOracle(t, writeConfig(t, startNAS(t, "plex"), ""))
	user.want(t, cli.ExitOK, "reserve", "small", "--cluster", "dev")

	all := user.want(t, cli.ExitOK, "capacity", "--cluster", "dev").stdout
	assert.Regexp(t, `small +nas +2 +4 GiB +40 GiB +9 +memory +\S`, all)
	assert.Regexp(t, `memory +64 GiB +10.1 GiB +0 B +4.1 GiB +37.3 GiB +8 GiB ARC floor, 4 GiB system`, all)
	assert.Regexp(t, `vCPUs +64 \(16 x 4\) +2 +0 +2 +60`, all)
	assert.Contains(t, all, "pool tank")

	assert.Regexp(t, `ALLOWS\nmemory +9\ncpu +30\ndisk +\d+\n`, user.want(t, cli.ExitOK, "capacity", "small").stdout)
	assert.Contains(t, user.want(t, exitNotFound, "capacity", "no/such?class").stderr, "small")
	assert.Equal(t, "nas", answer[restv1.Capacity](t, user, cli.ExitOK, "capacity").Hosts[0].Name)

	machines := user.want(t, cli.ExitOK, "machines").stdout
	assert.Regexp(t, `plex +nas +- +- +vms +running +1 +2 +10 GiB`, machines)
	assert.Regexp(t, `nas +dev +small +held +reserved +1 +2 +4 GiB`, machines)
	assert.Len(t, answer[restv1.MachineList](t, user, cli.ExitOK, "machines").Machines, 2)
}

func TestLifeOfAHold(t *testing.T) {
	t.Parallel()
	_, user := startOracle(t, writeConfig(t, startNAS(t, "plex"), ""))
	assert.Equal(t, "No reservations.\n", user.want(t, cli.ExitOK, "reservations").stdout)
	assert.Contains(t, user.want(t, cli.ExitOK, "reserve", "small", "--count=10", "--dry-run").stdout, "10 of class small would be granted")
	user.want(t, exitNoRoom, "reserve", "small", "--count=11", "--dry-run")
	assert.Equal(t, 10, fits(t, user))

	reserve := []string{"reserve", "small", "--count=4", "--ttl=1h", "--cluster=dev", "--note=load test", "--idempotency-key=job-1"}
	hold := answer[restv1.Reservation](t, user, cli.ExitOK, reserve...)
	assert.Equal(t, time.Hour, hold.ExpiresAt.Sub(hold.CreatedAt))
	assert.Regexp(t, hold.ID+` +held +small +4 +dev .* load test`, user.want(t, cli.ExitOK, reserve...).stdout)
	user.want(t, exitConflict, "reserve", "small", "--idempotency-key=job-1")
	assert.Equal(t, 6, fits(t, user))

	refused := answer[restv1.Problem](t, user, exitNoRoom, "reserve", "small", "--count=7")
	assert.Equal(t, new(6), refused.Fits)
	assert.Equal(t, "memory", refused.LimitedBy)
	rest := answer[restv1.Reservation](t, user, cli.ExitOK, "reserve", "small", "--count=7", "--min-count=1")
	assert.Equal(t, 6, rest.Count)
	assert.Equal(t, 0, fits(t, user))

	renewed := answer[restv1.Reservation](t, user, cli.ExitOK, "renew", hold.ID, "--ttl=3h")
	assert.GreaterOrEqual(t, renewed.ExpiresAt.Sub(hold.ExpiresAt), 2*time.Hour)

	listed := func(flags ...string) (ids []string) {
		for _, r := range answer[restv1.ReservationList](t, user, cli.ExitOK, append([]string{"reservations"}, flags...)...).Reservations {
			ids = append(ids, r.ID)
		}
		return ids
	}
	assert.ElementsMatch(t, []string{rest.ID, hold.ID}, listed("--state=held"))
	assert.Equal(t, []string{hold.ID}, listed("--cluster=dev"))
	assert.Len(t, listed("--limit=1"), 1)

	released := user.want(t, exitNotFound, "release", hold.ID, "typo", rest.ID)
	assert.Equal(t, 2, strings.Count(released.stdout, " released "), released.stdout)
	assert.Contains(t, released.stderr, "release typo: ")
	assert.Equal(t, 10, fits(t, user))
	assert.Empty(t, listed("--state=held"))

	user.want(t, cli.ExitOK, "release", hold.ID)
	user.want(t, exitConflict, "renew", hold.ID)
	user.want(t, exitConflict, reserve...)
	user.want(t, exitNotFound, "renew", "typo")
	user.want(t, exitNotFound, "reserve", "typo")
	for _, flag := range []string{"--count=0", "--count=-1", "--min-count=2", "--ttl=soon", "--ttl=0s", "--name=no-cluster"} {
		user.want(t, cli.ExitUsage, "reserve", "small", flag)
	}
	assert.Equal(t, 10, fits(t, user))
}

func TestTablesEscapeOutsideText(t *testing.T) {
	t.Parallel()
	nas := startNAS(t, "plex")
	nas.SetFault("vm.query", nassim.Fault{Result: []byte(`[{"id": 1, "name": "plex\u001b[2J\n", "memory": 1024, "vcpus": 1, "status": {"state": "RUNNING"}}]`)})
	_, user := startOracle(t, writeConfig(t, nas, ""))
	const note = "a\tb\r\n\x1b[31m"
	assert.Equal(t, note, answer[restv1.Reservation](t, user, cli.ExitOK, "reserve", "small", "--note", note).Note)
	assert.Contains(t, user.want(t, cli.ExitOK, "reservations").stdout, `a\tb\r\n\x1b[31m`)
	assert.Contains(t, user.want(t, cli.ExitOK, "machines").stdout, `plex\x1b[2J\n`)
}

func TestTokensAndTLS(t *testing.T) {
	t.Parallel()
	const reader, admin = "reader-0123456789abcdef0123456789", "admin-0123456789abcdef0123456789"
	ca, err := testcert.NewCA()
	require.NoError(t, err)
	cert, err := ca.Server()
	require.NoError(t, err)
	dir := t.TempDir()
	readerFile := writeFile(t, dir, "reader.token", reader)
	config := writeConfig(t, startNAS(t, "plex"), fmt.Sprintf(`
tls: {certFile: %q, keyFile: %q}
tokens:
  - {name: viewer, tokenFile: %q, role: reader}
  - {name: ops, tokenFile: %q, role: admin}
`, writeFile(t, dir, "cert.pem", string(cert.CertPEM)), writeFile(t, dir, "key.pem", string(cert.KeyPEM)),
		readerFile, writeFile(t, dir, "admin.token", admin)))

	plain := variables{}.spawn(t, "serve", "--config", config).client(t)
	caFile := writeFile(t, dir, "ca.pem", "\ufeff"+strings.ReplaceAll(string(ca.PEM()), "\n", "\r\n"))
	anonymous := plain.with("HEADROOM_CA_FILE", caFile)
	ops := anonymous.with("HEADROOM_TOKEN", admin)
	ops.waitUntilFresh(t)

	assert.Equal(t, "ops", answer[restv1.Reservation](t, ops, cli.ExitOK, "reserve", "small").Owner)
	ops.want(t, exitDenied, "reserve", "small", "--token-file", readerFile)
	plain.with("HEADROOM_TOKEN_FILE", writeFile(t, dir, "saved.token", "\ufeff"+reader+"\r\n")).
		want(t, cli.ExitOK, "machines", "--ca-file", caFile)

	assert.Contains(t, anonymous.want(t, exitDenied, "capacity").stderr, "--token-file")
	assert.NotContains(t, anonymous.with("HEADROOM_TOKEN", "hunter2").want(t, exitDenied, "capacity").stderr, "hunter2")
	assert.Contains(t, plain.want(t, cli.ExitFailure, "capacity").stderr, "use https://")
	assert.Contains(t, plain.want(t, cli.ExitFailure, "capacity", "--server", "https://"+plain["HEADROOM_SERVER"]).stderr, "--ca-file")
}
