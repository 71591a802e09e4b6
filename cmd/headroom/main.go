// Command headroom is the capacity oracle and its command-line client.
package main

import (
	"os"
	_ "time/tzdata" // Containers may have no zone files.

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/internal/cli"
)

func main() {
	os.Exit(cli.Main(newRoot(os.Getenv)))
}

// environment looks up a variable, as os.Getenv does.
type environment = func(name string) string

func newRoot(getenv environment) *cobra.Command {
	root := &cobra.Command{
		Use: "headroom",
		Long: "Headroom says how many more VMs of an Omni MachineClass fit on a TrueNAS host,\n" +
			"and grants that room atomically.\n\n" + exitCodeHelp,
		Example: `  headroom demo
  headroom serve --config headroom.yaml
  headroom capacity
  headroom reserve worker --count 2 --ttl 1h`,
	}
	root.SetUsageTemplate(usageTemplate)
	root.AddCommand(
		newServeCommand(getenv),
		newDemoCommand(),
		newCapacityCommand(getenv),
		newMachinesCommand(getenv),
		newReserveCommand(getenv),
		newRenewCommand(getenv),
		newReleaseCommand(getenv),
		newReservationsCommand(getenv),
	)
	return root
}

// usageTemplate puts the examples last, where they stay on the screen.
const usageTemplate = `Usage:
  {{if .HasAvailableSubCommands}}{{.CommandPath}} COMMAND{{else}}{{.UseLine}}{{end}}
{{- if .HasAvailableSubCommands}}

Commands:
{{- range .Commands}}{{if .IsAvailableCommand}}
  {{rpad .Name .NamePadding}} {{.Short}}
{{- end}}{{end}}{{end}}
{{- if .HasAvailableLocalFlags}}

Flags:
{{.LocalFlags.FlagUsages | trimTrailingWhitespaces}}
{{- end}}
{{- if .HasAvailableInheritedFlags}}

Global flags:
{{.InheritedFlags.FlagUsages | trimTrailingWhitespaces}}
{{- end}}
{{- if .HasExample}}

Examples:
{{.Example}}
{{- end}}
`
