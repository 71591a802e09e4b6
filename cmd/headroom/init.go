package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/utils/ptr"

	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/prompt"
	"github.com/headroom-oracle/headroom/oracle"
)

func newInitCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a TrueNAS app, or a configuration, for your host and Omni",
		Long: `Read a host and Omni once, write a folder into DIR (default: here), and print the steps
that remain. It overwrites nothing. In a terminal, it asks for what it lacks.

With an Operator key, the folder is a whole TrueNAS app: the programs, their configurations,
keys and certificate, and a compose.yaml to paste into Install via YAML.
Without one, it holds the oracle's headroom.yaml, its keys, and a token for each cluster.

The host is a TrueNAS, unless the address of another kind is given.`,
		Example: `  sudo headroom init /mnt/tank/headroom
  sudo headroom init /mnt/tank/headroom --add-host --truenas attic.lan
  headroom init config --truenas nas.lan --truenas-key-file truenas.key \
    --omni https://omni.lan --omni-key-file reader.key
  headroom init config --proxmox pve.lan --proxmox-token-file pve.token \
    --proxmox-ca-file pve-root-ca.pem`,
		Args: atMost(1),
	}
	request := oracle.SetupRequest{Getenv: addVariableFlags(cmd, getenv)}
	addHost := cmd.Flags().Bool("add-host", false, "add a host to the configuration that DIR has")
	cmd.Flags().StringVar(&request.HostName, "name", "", "the host's `name` in the configuration (default nas, then nas2; pve for Proxmox)")
	appFlags := newAppFlags(&request)
	cmd.Flags().AddFlagSet(appFlags)
	for _, name := range []string{"omni", "omni-key-file", "omni-operator-key-file"} {
		cmd.MarkFlagsMutuallyExclusive("add-host", name)
	}
	appFlags.VisitAll(func(flag *pflag.Flag) { cmd.MarkFlagsMutuallyExclusive("add-host", flag.Name) })

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request.Dir = argumentOr(args, ".")
		appFlags.VisitAll(func(flag *pflag.Flag) { request.App.IsGiven = request.App.IsGiven || flag.Changed })
		if terminal, ok := prompt.Open(cmd.InOrStdin(), cmd.ErrOrStderr()); ok {
			request.Person = terminal
		}
		run := oracle.Init
		if *addHost {
			run = oracle.AddHost
		}
		result, err := run(cmd.Context(), request)
		if err != nil {
			return err
		}
		for _, warning := range result.Warnings {
			cmd.PrintErrf("Warning: %s: %s\n", warning.Subject, cli.Printable(warning.Message))
		}
		_, err = fmt.Fprint(cmd.OutOrStdout(), result.Steps)
		return err
	}
	return cmd
}

// addVariableFlags adds the flags that stand for variables, and returns the environment with them laid over it.
func addVariableFlags(cmd *cobra.Command, getenv environment) environment {
	flags := map[string]*string{} // By the variable that each stands for.
	for _, flag := range []struct{ name, variable, usage string }{
		{"truenas", "TRUENAS_HOST", "the NAS's `address`"},
		{"truenas-key-file", "TRUENAS_API_KEY_FILE", "`file` with the API key of a READONLY_ADMIN user"},
		{"fingerprint", "TRUENAS_FINGERPRINT", "trust the host's certificate with this `SHA-256`"},
		{"truenas-ca-file", "TRUENAS_CA_FILE", "PEM `file` of the authority that signed the NAS's certificate"},
		{"provider-id", "PROVIDER_ID", "the `ID` of the host's provider, if its VMs do not show it"},
		{"pool", "DEFAULT_POOL", "the provider's default `pool`, if its disks do not show it"},
		{"omni", "OMNI_ENDPOINT", "Omni's `URL`"},
		{"omni-key-file", "OMNI_SERVICE_ACCOUNT_KEY_FILE", "`file` with the key of a Reader service account"},
		{"omni-operator-key-file", "OMNI_OPERATOR_KEY_FILE", "`file` with the key of an Operator service account, for the app's adapter"},
	} {
		flags[flag.variable] = cmd.Flags().String(flag.name, "", flag.usage+" ($"+flag.variable+")")
	}
	addresses := []string{"truenas"}
	for _, guide := range oracle.HostGuides() {
		addHostFlags(cmd, guide, flags)
		addresses = append(addresses, guide.Key)
	}
	cmd.MarkFlagsMutuallyExclusive(addresses...)
	isAnotherKind := func(variable string) bool {
		return strings.HasSuffix(variable, "_HOST") && flags[variable] != nil && slices.ContainsFunc(addresses, cmd.Flags().Changed)
	}
	flagValue := func(variable string) string { return ptr.Deref(flags[variable], "") }
	return func(variable string) string {
		switch {
		case flagValue(variable+"_FILE") != "":
			return "" // A key's file on the command line wins over the key in a variable.
		case flagValue(variable) != "":
			return flagValue(variable)
		case isAnotherKind(variable):
			return "" // An address on the command line wins over that of another hypervisor in a variable.
		}
		return getenv(variable)
	}
}

// addHostFlags adds those for a kind of host other than TrueNAS. All kinds share --fingerprint.
func addHostFlags(cmd *cobra.Command, guide oracle.HostGuide, flags map[string]*string) {
	add := func(suffix, variable, usage string) {
		flags[guide.Variable(variable)] = cmd.Flags().String(guide.Key+suffix, "", usage+" ($"+guide.Variable(variable)+")")
	}
	add("", "host", "the `address` of "+guide.Product)
	add("-"+guide.Secret+"-file", guide.Secret+"_file", "`file` with a "+guide.Secret+" that may read all of "+guide.Product)
	add("-ca-file", "ca_file", "PEM `file` of the authority that signed "+guide.Product+"'s certificate")
	flags[guide.Variable("fingerprint")] = flags["TRUENAS_FINGERPRINT"]
	cmd.MarkFlagsMutuallyExclusive(guide.Key, "pool")
}

func newAppFlags(request *oracle.SetupRequest) *pflag.FlagSet {
	flags, app := pflag.NewFlagSet("app", pflag.ContinueOnError), &request.App
	flags.StringVar(&app.NASDir, "nas-dir", "", "the app's `path` on the NAS (default DIR if that is in a pool, or /mnt/POOL/headroom)")
	flags.StringVar(&app.Programs, "programs", "", "`directory` with the app's two Linux programs (default this program's)")
	flags.StringVar(&app.Arch, "arch", "amd64", "the NAS's `processor`: amd64 or arm64")
	flags.Uint16Var(&app.Port, "port", 7480, "the app's `port` for the page and the REST API")
	flags.Uint16Var(&app.GRPCPort, "grpc-port", 7481, "the app's `port` for gRPC, on loopback")
	flags.Uint16Var(&app.AdapterPort, "adapter-port", 7482, "the app's `port` for the adapter's health and metrics, on loopback")
	return flags
}
