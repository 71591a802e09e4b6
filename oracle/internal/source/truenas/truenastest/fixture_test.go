package truenastest

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// shapesOf returns the path and the type of every value in a JSON text.
func shapesOf(t *testing.T, text []byte) map[string]bool {
	t.Helper()
	var root any
	require.NoError(t, json.Unmarshal(text, &root))
	shapes := map[string]bool{}
	addShapes(shapes, "", root)
	return shapes
}

func addShapes(shapes map[string]bool, path string, value any) {
	shapes[fmt.Sprintf("%s is %T", path, value)] = true
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			addShapes(shapes, path+"[]", item)
		}
	case object:
		// Which fields an object has depends on what kind of device or dataset it is.
		for _, key := range []string{"dtype", "type"} {
			if kind, ok := value[key].(string); ok {
				path += "(" + kind + ")"
			}
		}
		for key, field := range value {
			addShapes(shapes, path+"."+key, field)
		}
	}
}

func TestTheFixtureHasOnlyShapesThatTheRealHostGave(t *testing.T) {
	path, isPresent := recording()
	if !isPresent {
		t.Skip("SKIPPED: the fixture was not compared with the recording, as there is no " + path)
	}
	recorded, err := os.ReadFile(path)
	require.NoError(t, err)
	ours, err := json.Marshal(fixture())
	require.NoError(t, err)

	recordedShapes := shapesOf(t, recorded)
	for shape := range shapesOf(t, ours) {
		assert.True(t, recordedShapes[shape], "the recording has no value where %s", shape)
	}
}
