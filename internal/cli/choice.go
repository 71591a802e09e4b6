package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// Choice is a flag value that is one of a few words, in any letter case.
type Choice struct {
	value   string
	options []string
}

// NewChoice returns a Choice among lower-case options, set to initial.
func NewChoice(initial string, options ...string) *Choice {
	return &Choice{value: initial, options: options}
}

// AddTo makes c a flag of cmd and its subcommands, with shell completion.
func (c *Choice) AddTo(cmd *cobra.Command, name, shorthand, usage string) {
	cmd.PersistentFlags().VarP(c, name, shorthand, usage)
	// This fails only for a flag that is missing or already has a completion.
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(c.options, cobra.ShellCompDirectiveNoFileComp))
}

// String returns the chosen option.
func (c *Choice) String() string { return c.value }

// Type lists the options, for help texts.
func (c *Choice) Type() string { return strings.Join(c.options, "|") }

// Set chooses an option.
func (c *Choice) Set(value string) error {
	value = strings.ToLower(value)
	if !slices.Contains(c.options, value) {
		return fmt.Errorf("use one of %s", strings.Join(c.options, ", "))
	}
	c.value = value
	return nil
}
