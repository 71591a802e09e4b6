package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

const (
	missingClass = "name a class: 'headroom capacity' lists them"
	missingID    = "give a reservation's ID: 'headroom reservations' lists them"
)

// atLeastOne accepts one or more arguments. Without any, its error is the text in missing.
func atLeastOne(missing string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New(missing)
		}
		return noneBlank(cmd, args)
	}
}

func atMost(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > n {
			return fmt.Errorf("%.40q is one argument too many: use %s", args[n], cmd.UseLine())
		}
		return noneBlank(cmd, args)
	}
}

func noneBlank(_ *cobra.Command, args []string) error {
	for _, arg := range args {
		if strings.TrimSpace(arg) == "" {
			return errors.New("an argument is empty: check that your shell's variables are set")
		}
	}
	return nil
}

// argumentOr returns the optional first argument, or else fallback.
func argumentOr(args []string, fallback string) string {
	if len(args) == 0 {
		return fallback
	}
	return args[0]
}

// given returns value if the flag is on the command line, and else nil, which
// leaves the default to the oracle.
func given[T any](cmd *cobra.Command, flag string, value T) *T {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return &value
}
