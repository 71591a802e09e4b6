package cli

import (
	"log/slog"

	"github.com/spf13/cobra"
)

const (
	logLevelFlag  = "log-level"
	logFormatFlag = "log-format"
)

func addLogFlags(root *cobra.Command) {
	NewChoice("info", "debug", "info", "warn", "error").AddTo(root, logLevelFlag, "", "least severe level to log")
	NewChoice("text", "text", "json").AddTo(root, logFormatFlag, "", "format of the log on standard error")
}

// Logger writes to the error writer of a command started by Run, as
// --log-level and --log-format ask.
func Logger(cmd *cobra.Command) *slog.Logger {
	return LoggerAt(cmd, slog.LevelInfo)
}

// LoggerAt is Logger with another level for when --log-level is not given.
func LoggerAt(cmd *cobra.Command, level slog.Level) *slog.Logger {
	if flag := cmd.Flag(logLevelFlag); flag.Changed {
		// The flag accepts only names that slog knows.
		_ = level.UnmarshalText([]byte(flag.Value.String()))
	}
	options := &slog.HandlerOptions{Level: level}
	if cmd.Flag(logFormatFlag).Value.String() == "json" {
		return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options))
	}
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options))
}
