package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/oracle"
)

func newDoctorCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a configuration, its hosts, Omni, the running oracle and its adapters",
		Long: `Read the configuration as serve would, read each source once, and say what is wrong
and what to do. It changes nothing.

Then ask the running oracle about itself and each cluster's adapter. It is looked for
at the configuration's listen, with its token and certificate, unless --server or
HEADROOM_SERVER names it. An oracle that does not answer is only a warning.

It exits with 1 if it finds a problem, and with 0 if it finds only warnings.`,
		Example: `  headroom doctor --config headroom.yaml
  headroom doctor --config headroom.yaml -o json | jq '.findings[] | select(.level != "ok")'`,
		Args: atMost(0),
	}
	file := cmd.Flags().String("config", "", "the configuration `file` (default: variables alone)")
	conn := &connection{getenv: getenv}
	conn.addFlags(cmd)
	out := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		findings, err := oracle.Doctor(cmd.Context(), *file, getenv, conn.askRunning)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(findings, func(f oracle.Finding) bool { return f.Level == oracle.Problem }) {
			err = errors.New("there are problems")
		}
		return errors.Join(show(out(), doctorReport{findings}, drawFindings), err)
	}
	return cmd
}

type doctorReport struct {
	Findings []oracle.Finding `json:"findings"`
}

func drawFindings(p *page, report doctorReport) {
	var rows [][]string
	for _, f := range report.Findings {
		rows = append(rows, []string{string(f.Level), f.Subject, f.Message})
	}
	p.table([]string{"RESULT", "ABOUT", "FINDING"}, rows)
}
