package preflight

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/internal/cli"
)

// exitNotChecked is the code with which `headroom` says "try again later".
const exitNotChecked = 4

// Flags are those of a check, which both adapters have.
type Flags struct {
	// Check says that the adapter is to check and exit.
	Check bool

	offline, strict bool
}

// AddFlags adds them to an adapter's command.
func AddFlags(cmd *cobra.Command) *Flags {
	var f Flags
	cmd.Flags().BoolVar(&f.Check, "check", false, "check the file against Omni, the oracle and Kubernetes, write nothing, and exit")
	cmd.Flags().BoolVar(&f.offline, "offline", false, "with --check, read only the files and make no connection")
	cmd.Flags().BoolVar(&f.strict, "strict", false, "with --check, exit with 4 if something could not be checked")
	return &f
}

// Validate refuses a flag that would have no effect. So `--offline` alone never starts an adapter that acts.
func (f *Flags) Validate() error {
	switch {
	case !f.Check && (f.offline || f.strict):
		return cli.Usagef("--offline and --strict go only with --check: add it")
	case f.offline && f.strict:
		return cli.Usagef("--strict needs every answer, and --offline asks for none: keep one")
	}
	return nil
}

// Report calls check unless it is offline, prints the findings, and returns an error with the exit code.
// They go to standard error, since scripts may read the summary of the file on standard output.
func (f *Flags) Report(cmd *cobra.Command, check func() Findings) error {
	if f.offline {
		_, err := fmt.Fprintln(cmd.ErrOrStderr(), "The file is well formed. With --offline, its names and keys were NOT CHECKED.")
		return err
	}
	findings := check()
	if err := findings.print(cmd.ErrOrStderr()); err != nil {
		return err
	}
	switch {
	case findings.Has(Problem):
		return errors.New("there are problems")
	case !findings.Has(NotChecked):
		return nil
	case f.strict:
		return cli.WithCode(exitNotChecked, errors.New("not everything could be checked"))
	}
	// Scripts run --check where there is no network, and a service that is away does not make a file wrong.
	_, err := fmt.Fprintln(cmd.ErrOrStderr(), "\nThe check is INCOMPLETE, so the adapter may still not work. With --strict, that is a failure.")
	return err
}
