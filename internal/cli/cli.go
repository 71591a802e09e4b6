// Package cli runs the command line of each Headroom program, so that they all
// treat signals, logging, versions and exit codes alike.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

// Main runs root with the process's arguments and returns the exit code. The
// first SIGINT or SIGTERM ends the command's context; a second ends the process.
func Main(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	return Run(ctx, root, os.Args[1:])
}

// Run gives root its --version and logging flags, runs it, prints any error
// to its error writer and returns the exit code. Commands must use RunE: an
// error from before it starts counts as wrong usage.
func Run(ctx context.Context, root *cobra.Command, args []string) int {
	root.Version = Version()
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra reads os.Args.
	root.SetUsageTemplate(usageTemplate)
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print the version", Example: "  " + root.Name() + " version", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), root.Name(), "version", root.Version)
			return err
		},
	})
	addLogFlags(root)
	giveFailuresCodes(root)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return ExitOK
	}
	code := ExitUsage
	if exit, ok := errors.AsType[*exitError](err); ok {
		code = exit.code
	}
	for line := range strings.SplitSeq(root.Name()+": "+strings.TrimSpace(err.Error()), "\n") {
		fmt.Fprintln(root.ErrOrStderr(), Printable(strings.ReplaceAll(line, "\t", "  ")))
	}
	if code == ExitUsage {
		fmt.Fprintf(root.ErrOrStderr(), "See '%s --help'.\n", cmd.CommandPath())
	}
	return code
}

// giveFailuresCodes makes every error of a command's RunE carry an exit code.
// An error without one then comes from cobra, and so is wrong usage.
func giveFailuresCodes(cmd *cobra.Command) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			err := run(cmd, args)
			if err == nil {
				return nil
			}
			return WithCode(Code(err), err)
		}
	}
	for _, sub := range cmd.Commands() {
		giveFailuresCodes(sub)
	}
}
