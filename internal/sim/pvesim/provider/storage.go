package provider

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/google/cel-go/cel"

	"github.com/headroom-oracle/headroom/internal/sim/pvesim"
)

var selectorEnv = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("name", cel.StringType), cel.Variable("node", cel.StringType),
		cel.Variable("storageType", cel.StringType), cel.Variable("availableSpace", cel.UintType),
	)
})

func compileSelector(selector string) (cel.Program, error) {
	env, err := selectorEnv()
	if err != nil {
		return nil, err
	}
	tree, issues := env.Compile(selector)
	if err := issues.Err(); err != nil {
		return nil, err
	}
	if !tree.OutputType().IsExactType(cel.BoolType) {
		return nil, fmt.Errorf("expression output type is %s, expected bool", tree.OutputType())
	}
	return env.Program(tree)
}

// pickStorage takes the first match, even one that is full, disabled or unable to hold disks.
// Proxmox lists storages in any order, so each of several matches may come first.
func pickStorage(cluster *pvesim.Cluster, node, selector string) (string, error) {
	program, err := compileSelector(selector)
	if err != nil {
		return "", err
	}
	for _, s := range cluster.StoragesOn(node) {
		result, _, err := program.Eval(map[string]any{
			"name": s.Name, "node": node, "storageType": string(s.Type), "availableSpace": uint64(s.Avail),
		})
		if err != nil {
			return "", err
		}
		if result.Value() == true {
			return s.Name, nil
		}
	}
	return "", fmt.Errorf("failed to pick the disk: no matches for the condition %q", selector)
}

// storeISO puts Talos's image on any storage of the node that takes ISOs.
func storeISO(cluster *pvesim.Cluster, node string, size int64) error {
	for _, s := range cluster.StoragesOn(node) {
		if s.Enabled && slices.Contains(s.Content, "iso") {
			return cluster.AddISO(node, s.Name, "talos.iso", size)
		}
	}
	return errors.New(`failed to get storage: the node has none with the content "iso"`)
}
