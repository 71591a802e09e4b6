package rounds

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFailureIsLoggedOnceEachTimeThatItBegins(t *testing.T) {
	var output strings.Builder
	warning := Warning{Log: slog.New(slog.NewTextHandler(&output, nil)), Message: "it failed"}
	away, refused := errors.New("away"), errors.New("refused")
	for _, err := range []error{away, away, refused, refused, nil, refused} {
		warning.Report(t.Context(), err)
	}
	assert.Equal(t, 1, strings.Count(output.String(), "error=away"))
	assert.Equal(t, 2, strings.Count(output.String(), "error=refused"))
}
