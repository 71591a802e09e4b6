package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/internal/cli"
)

func TestATokenGivenForItsFileIsNotEchoed(t *testing.T) {
	const token = "hunter2/hunter2"
	user := pointAt(t, nil)
	for setting, stderr := range map[string]string{
		"--token-file":        user.want(t, cli.ExitUsage, "capacity", "--token-file", token).stderr,
		"HEADROOM_TOKEN_FILE": user.with("HEADROOM_TOKEN_FILE", token).want(t, cli.ExitUsage, "capacity").stderr,
	} {
		assert.Contains(t, stderr, setting+": the file that it names does not exist")
		assert.NotContains(t, stderr, "hunter2")
	}
}
