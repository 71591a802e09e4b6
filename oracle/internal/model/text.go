package model

import (
	"fmt"
	"strings"
)

// Listed joins names for a message, and cuts a long list short.
func Listed(names []string) string {
	const most = 50
	if len(names) == 0 {
		return "(none)"
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Because follows a fact with its cause, if that is known.
func Because(fact, cause string) string {
	if cause == "" {
		return fact
	}
	return fact + ": " + cause
}
