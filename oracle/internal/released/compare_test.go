package released

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var record = flag.String("record", "", "write the fixtures of this `release`, in place of checking any")

// inEachRelease passes each release's folder, or only that of the one being recorded.
func inEachRelease(t *testing.T, test func(t *testing.T, dir string)) {
	if *record != "" {
		test(t, filepath.Join("testdata", *record))
		return
	}
	releases, err := os.ReadDir("testdata")
	require.NoError(t, err)
	require.NotEmpty(t, releases)
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) { test(t, filepath.Join("testdata", release.Name())) })
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

func write(t *testing.T, path string, content []byte) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, content, 0o600))
}

func encode[T any](t *testing.T, value T) []byte {
	t.Helper()
	text, err := json.MarshalIndent(value, "", " ")
	require.NoError(t, err)
	return append(text, '\n')
}

// expect requires that got has all that the release had in the JSON file at path.
func expect(t *testing.T, path string, got []byte) {
	t.Helper()
	if *record != "" {
		write(t, path, got)
		return
	}
	assert.Empty(t, losses("", decode(t, read(t, path)), decode(t, got)), "against %s", path)
}

// decode keeps every digit of a number.
func decode(t *testing.T, text []byte) (value any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value))
	return value
}

// isProse says whether a key holds text for people, whose wording may change.
func isProse(key string) bool {
	return key == "reason" || key == "summary" || key == "warnings" || key == "Warnings"
}

// losses lists what got lacks or has otherwise. An object may have gained keys.
func losses(path string, want, got any) (found []string) {
	switch want := want.(type) {
	case map[string]any:
		if got, isObject := got.(map[string]any); isObject {
			for key := range want {
				if !isProse(key) {
					found = append(found, losses(path+"."+key, want[key], got[key])...)
				}
			}
			return found
		}
	case []any:
		if got, isList := got.([]any); isList && len(got) == len(want) {
			for i := range want {
				found = append(found, losses(fmt.Sprintf("%s[%d]", path, i), want[i], got[i])...)
			}
			return found
		}
	default:
		if want == got {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s was %v, and is %v", path, want, got)}
}

func TestOnlyNewKeysAndNewWordsAreNoLoss(t *testing.T) {
	was := decode(t, []byte(`{"a": [1, {"b": 9007199254740993}], "reason": "old"}`))
	for now, want := range map[string]int{
		`{"a": [1, {"b": 9007199254740993, "c": 1}], "reason": "new"}`: 0,
		`{"a": [1, {"b": 9007199254740992}]}`:                          1,
		`{"a": [1, {"B": 9007199254740993}]}`:                          1,
		`{"a": [1]}`:                                                   1,
		`{"a": ["1", []]}`:                                             2,
	} {
		assert.Len(t, losses("", was, decode(t, []byte(now))), want, now)
	}
}
