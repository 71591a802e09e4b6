package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/utils/ptr"

	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/oracle"
)

func newInitCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a configuration for your NAS and Omni",
		Long: `Read TrueNAS and Omni once, and write into DIR (default: here) a commented headroom.yaml,
copies of the keys, and a fresh token for you and for each cluster. It overwrites nothing.

Each flag can also be given as the variable that serve takes.`,
		Example: `  headroom init config --truenas nas.lan --truenas-key-file truenas.key \
    --omni https://omni.lan --omni-key-file reader.key`,
		Args: atMost(1),
	}
	flags := map[string]*string{} // By the variable that each stands for.
	for _, flag := range []struct{ name, variable, usage string }{
		{"truenas", "TRUENAS_HOST", "the NAS's `address`"},
		{"truenas-key-file", "TRUENAS_API_KEY_FILE", "`file` with the API key of a READONLY_ADMIN user"},
		{"fingerprint", "TRUENAS_FINGERPRINT", "trust the NAS's certificate with this `SHA-256`"},
		{"truenas-ca-file", "TRUENAS_CA_FILE", "PEM `file` of the authority that signed the NAS's certificate"},
		{"omni", "OMNI_ENDPOINT", "Omni's `URL`"},
		{"omni-key-file", "OMNI_SERVICE_ACCOUNT_KEY_FILE", "`file` with the key of a Reader service account"},
	} {
		flags[flag.variable] = cmd.Flags().String(flag.name, "", flag.usage+" ($"+flag.variable+")")
	}
	flagValue := func(variable string) string { return ptr.Deref(flags[variable], "") }
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		lookup := func(variable string) string {
			switch {
			case flagValue(variable+"_FILE") != "":
				return "" // A key's file on the command line wins over the key in a variable.
			case flagValue(variable) != "":
				return flagValue(variable)
			}
			return getenv(variable)
		}
		if lookup("TRUENAS_HOST") == "" {
			return cli.Usagef("--truenas is missing: give the NAS's address, and its key with --truenas-key-file")
		}
		files, warnings, err := oracle.Suggest(cmd.Context(), lookup)
		if err != nil {
			return err
		}
		dir := argumentOr(args, ".")
		if err := writeNew(dir, files); err != nil {
			return err
		}
		for _, warning := range warnings {
			cmd.PrintErrf("Warning: %s: %s\n", warning.Subject, cli.Printable(warning.Message))
		}
		file := filepath.Join(dir, "headroom.yaml")
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %[1]s, with its keys and tokens. Read it, and then:\n"+
			"  headroom doctor --config %[1]s\n"+
			"  headroom serve --config %[1]s\n"+
			"  headroom capacity --token-file %s\n", file, filepath.Join(dir, "admin.token"))
		return err
	}
	return cmd
}

// writeNew writes all the files or none. One that is there already with the same content counts as written.
func writeNew(dir string, files map[string][]byte) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		switch old, err := os.ReadFile(filepath.Join(dir, name)); {
		case err == nil && bytes.Equal(bytes.TrimSpace(old), bytes.TrimSpace(files[name])):
			delete(files, name)
		case !errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("%s is in the way: name another directory, or move it", filepath.Join(dir, name))
		}
	}
	err := os.MkdirAll(dir, 0o700)
	for name, content := range files {
		err = cmp.Or(err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	if err != nil {
		for name := range files {
			_ = os.Remove(filepath.Join(dir, name))
		}
	}
	return err
}
