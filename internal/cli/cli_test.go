package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func run(t *testing.T, job func(*cobra.Command) error, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	root := &cobra.Command{Use: "tool"}
	root.AddCommand(&cobra.Command{
		Use:  "job",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return job(cmd) },
	})
	var out, errOut bytes.Buffer
	root.SetOut(&out)
	root.SetErr(&errOut)
	code = Run(t.Context(), root, args)
	return code, out.String(), errOut.String()
}

func TestExitCodes(t *testing.T) {
	for name, test := range map[string]struct {
		args   []string
		err    error
		code   int
		stderr string
	}{
		"success":        {[]string{"job"}, nil, ExitOK, ""},
		"failure":        {[]string{"job"}, errors.New("it broke"), ExitFailure, "tool: it broke\n"},
		"wrapped code":   {[]string{"job"}, fmt.Errorf("a: %w", WithCode(7, errors.New("b"))), 7, "tool: a: b\n"},
		"escape in text": {[]string{"job"}, errors.New("a\x1b[2J\nb"), ExitFailure, "tool: a\\x1b[2J\nb\n"},
		"own usage":      {[]string{"job"}, Usagef("give %d", 1), ExitUsage, "tool: give 1\nSee 'tool job --help'.\n"},
		"unknown flag":   {[]string{"job", "--x"}, nil, ExitUsage, "tool: unknown flag: --x\nSee 'tool job --help'.\n"},
	} {
		t.Run(name, func(t *testing.T) {
			code, stdout, stderr := run(t, func(*cobra.Command) error { return test.err }, test.args...)
			assert.Equal(t, test.code, code)
			assert.Empty(t, stdout)
			assert.Equal(t, test.stderr, stderr)
		})
	}
}

func TestWrongUsageRunsNothing(t *testing.T) {
	for want, args := range map[string][]string{
		"Did you mean this?\n  job":           {"jbo"},
		`"extra"`:                             {"job", "extra"},
		"use one of debug, info, warn, error": {"job", "--log-level=loud"},
		"use one of text, json":               {"job", "--log-format=xml"},
	} {
		code, _, stderr := run(t, nil, args...)
		assert.Equal(t, ExitUsage, code)
		assert.Contains(t, stderr, want)
	}
}

func TestLogFlags(t *testing.T) {
	logBoth := func(cmd *cobra.Command) error {
		Logger(cmd).Debug("quiet")
		Logger(cmd).Info("loud")
		return nil
	}
	_, _, stderr := run(t, logBoth, "job", "--log-level", "DEBUG")
	assert.Contains(t, stderr, "msg=quiet")

	_, _, stderr = run(t, logBoth, "job", "--log-format", "json")
	var only struct{ Msg string }
	require.NoError(t, json.Unmarshal([]byte(stderr), &only))
	assert.Equal(t, "loud", only.Msg)
}

func TestVersion(t *testing.T) {
	_, stdout, _ := run(t, nil, "--version")
	assert.Equal(t, "tool version "+Version()+"\n", stdout)

	assert.Equal(t, "v1.2.3", versionOf(&debug.BuildInfo{Main: debug.Module{Version: "v1.2.3"}}))
	assert.Equal(t, "devel", versionOf(&debug.BuildInfo{Main: debug.Module{Version: "(devel)"}}))
	assert.Equal(t, "devel-0123456789ab+dirty", versionOf(&debug.BuildInfo{Settings: []debug.BuildSetting{
		{Key: "vcs.revision", Value: "0123456789abcdef"}, {Key: "vcs.modified", Value: "true"},
	}}))
}

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		`größe "日本" a\b`:     `größe "日本" a\b`,
		"a\tb\r\nc":          `a\tb\r\nc`,
		"\x1b]0;title\a":     `\x1b]0;title\a`,
		"\u009b\u202e\u2028": `\u009b\u202e\u2028`,
		"\xff":               `\xff`,
	} {
		assert.Equal(t, want, Printable(text))
	}
}
