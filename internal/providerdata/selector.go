package providerdata

import (
	"fmt"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
)

const (
	maxSelectorLength = 1024
	// maxSelectorCost stops an expression that loops, long before it could delay an answer.
	maxSelectorCost = 1000
	// mostSelectorsKept bounds the compiled selectors, of which callers could otherwise make up any number.
	mostSelectorsKept = 256
)

// Selector is the Proxmox provider's storage_selector: a CEL expression that says whether a storage may get a disk.
type Selector struct{ program cel.Program }

var selectorEnv = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("name", cel.StringType), cel.Variable("node", cel.StringType),
		cel.Variable("storageType", cel.StringType), cel.Variable("availableSpace", cel.UintType),
	)
})

// compiled remembers selectors by their text, since compiling one takes a hundred times as long as a count.
var compiled struct {
	sync.Mutex
	byText map[string]Selector
}

// CompileSelector returns an error that names the mistake and the next step.
func CompileSelector(text string) (Selector, error) {
	compiled.Lock()
	defer compiled.Unlock()
	if selector, isKnown := compiled.byText[text]; isKnown {
		return selector, nil
	}
	program, err := compile(text)
	if err != nil {
		firstLine, _, _ := strings.Cut(err.Error(), "\n")
		return Selector{}, fmt.Errorf(`storage_selector %.80q cannot be used (%.160s): write it like name == "local-lvm"`, text, firstLine)
	}
	if compiled.byText == nil || len(compiled.byText) >= mostSelectorsKept {
		compiled.byText = map[string]Selector{}
	}
	compiled.byText[text] = Selector{program}
	return Selector{program}, nil
}

func compile(text string) (cel.Program, error) {
	if len(text) > maxSelectorLength {
		return nil, fmt.Errorf("it has over %d characters", maxSelectorLength)
	}
	env, err := selectorEnv()
	if err != nil {
		return nil, err
	}
	tree, issues := env.Compile(text)
	if err := issues.Err(); err != nil {
		return nil, err
	}
	if !tree.OutputType().IsExactType(cel.BoolType) {
		return nil, fmt.Errorf("it gives a %s, and not true or false", tree.OutputType())
	}
	return env.Program(tree, cel.CostLimit(maxSelectorCost))
}

// Matches tests one storage of one node. available is in bytes.
func (s Selector) Matches(name, node, storageType string, available int64) (bool, error) {
	result, _, err := s.program.Eval(map[string]any{
		"name": name, "node": node, "storageType": storageType, "availableSpace": uint64(max(available, 0)),
	})
	if err != nil {
		return false, err
	}
	return result.Value() == true, nil
}
