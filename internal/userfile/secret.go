package userfile

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

// evidentPath matches a value that is surely a path: it has only the plain
// characters of one, and ends as the name of a key's file usually does.
var evidentPath = regexp.MustCompile(`^[\w./-]{1,240}\.(key|token|secret|pem|crt|txt|url|yaml|kubeconfig)$`)

// ReadSecret returns the content of a file without the space around it. Errors
// quote neither the content nor a path that may be a secret given by mistake,
// so the caller must add the key or flag that gave the path.
func ReadSecret(path string) (string, error) {
	text, err := readText(path, maxFileSize)
	if err != nil {
		return "", secretFileError(path, err)
	}
	if text = strings.TrimSpace(text); text == "" {
		return "", fmt.Errorf("%s is empty: put the secret in it, and nothing else", path)
	}
	return text, nil
}

// CheckSecretPath fails as ReadSecret does if path leads to no file. Call it
// before handing such a path to a library, whose own error would quote it.
func CheckSecretPath(path string) error {
	if _, err := os.Stat(path); err != nil {
		return secretFileError(path, explainFailure(path, err))
	}
	return nil
}

// secretFileError quotes path only if it is known to be one. A secret can be
// of any length and have any characters, so it cannot be told by its looks.
func secretFileError(path string, problem error) error {
	_, err := os.Lstat(path)
	exists := err == nil
	if exists || evidentPath.MatchString(path) {
		return fmt.Errorf("%s %w", path, problem)
	}
	return fmt.Errorf("the file that it names %w. The value is not shown, in case it is the secret itself: "+
		"if so, put the secret in a file and give the file's path", problem)
}
