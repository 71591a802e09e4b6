package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/cli"
)

const releasedCommandsDir = "testdata/released"

var recordRelease = flag.String("record", "", "write the commands and flags of this `release`")

// commandLines has a line for each command, and one for each of its flags with its type and default.
func commandLines(cmd *cobra.Command) []string {
	lines := []string{cmd.CommandPath()}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		lines = append(lines, fmt.Sprintf("%s --%s %s %q", cmd.CommandPath(), f.Name, f.Value.Type(), f.DefValue))
		if f.Shorthand != "" {
			lines = append(lines, fmt.Sprintf("%s -%s is --%s", cmd.CommandPath(), f.Shorthand, f.Name))
		}
	})
	for _, subcommand := range cmd.Commands() {
		lines = append(lines, commandLines(subcommand)...)
	}
	return lines
}

func TestReleasedCommandsAndFlagsStay(t *testing.T) {
	root := newRoot(variables{}.get)
	root.SetOut(&strings.Builder{})
	// A run adds the commands and flags that all our programs share.
	require.Equal(t, cli.ExitOK, cli.Run(t.Context(), root, []string{"version"}))
	offered := commandLines(root)
	if *recordRelease != "" {
		require.NoError(t, os.MkdirAll(releasedCommandsDir, 0o700))
		writeFile(t, releasedCommandsDir, *recordRelease+".txt", strings.Join(offered, "\n")+"\n")
	}

	releases, err := filepath.Glob(releasedCommandsDir + "/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, releases)
	for _, release := range releases {
		released := strings.Split(strings.TrimSpace(readFile(t, release)), "\n")
		lost := slices.DeleteFunc(released, func(line string) bool { return slices.Contains(offered, line) })
		assert.Empty(t, lost, "against %s", release)
	}
}
