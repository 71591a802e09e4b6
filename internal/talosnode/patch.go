package talosnode

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxPatchSize is far above any real patch.
const maxPatchSize = 8 * mebibyte

// Patch is a Talos config patch as YAML, with the ID by which the user knows it.
type Patch struct{ ID, Data string }

// parsedPatch is a Patch with its documents.
type parsedPatch struct {
	Patch
	documents []*tree
	// edited says that the documents no longer match Data.
	edited bool
}

func parseAll(patches []Patch) ([]*parsedPatch, error) {
	var parsed []*parsedPatch
	for _, patch := range patches {
		documents, err := parse(patch)
		if err != nil {
			return nil, fmt.Errorf("config patch %s cannot be read, so the node cannot be predicted: %w", patch.ID, err)
		}
		parsed = append(parsed, &parsedPatch{Patch: patch, documents: documents})
	}
	return parsed, nil
}

func parse(patch Patch) (documents []*tree, err error) {
	if len(patch.Data) > maxPatchSize {
		return nil, fmt.Errorf("it is larger than %d MiB: split it", maxPatchSize/mebibyte)
	}
	for decoder := yaml.NewDecoder(strings.NewReader(patch.Data)); ; {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		// Only a plain decoding lets the library refuse aliases that loop or multiply. It also refuses what is no mapping.
		if err := node.Decode(new(map[string]any)); err != nil {
			return nil, err
		}
		var document *tree
		if err := node.Decode(&document); err != nil {
			return nil, err
		}
		if document != nil {
			document.setOrigin(patch.ID)
			documents = append(documents, document)
		}
	}
}

func kindOf(document *tree) string { return cmp.Or(document.field("kind").text(), kindLegacy) }

// encode writes documents as one YAML stream.
func encode[Document any](documents []Document) (string, error) {
	var texts []string
	for _, document := range documents {
		text, err := yaml.Marshal(document)
		if err != nil {
			return "", err
		}
		texts = append(texts, string(text))
	}
	return strings.Join(texts, "---\n"), nil
}
