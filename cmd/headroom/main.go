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
	root.AddCommand(
		newServeCommand(getenv),
		newDemoCommand(),
		newInitCommand(getenv),
		newDoctorCommand(getenv),
		newCapacityCommand(getenv),
		newMachinesCommand(getenv),
		newReserveCommand(getenv),
		newRenewCommand(getenv),
		newReleaseCommand(getenv),
		newReservationsCommand(getenv),
		newExplainCommand(getenv),
		newClustersCommand(getenv),
		newForgetAdapterCommand(getenv),
		newCredentialsCommand(getenv),
		newPlanCommand(getenv),
		newEventsCommand(getenv),
		newFreezeCommand(getenv),
		newUnfreezeCommand(getenv),
		newFreezesCommand(getenv),
		newClaimCommand(getenv),
		newUnclaimCommand(getenv),
		newClaimsCommand(getenv),
		newSnapshotCommand(getenv),
		newHealthCommand(getenv),
	)
	return root
}
