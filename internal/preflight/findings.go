package preflight

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/internal/userfile"
)

// Level says how much a finding matters.
type Level string

// The levels. Only a Problem shows that the set-up is wrong.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Problem Level = "problem"
	// NotChecked is for a question that got no answer. The set-up may well be right.
	NotChecked Level = "NOT CHECKED"
)

// Finding is the result of one question. Unless it is OK, its Message says what to do.
type Finding struct {
	Level            Level
	Subject, Message string
}

// Findings collects them.
type Findings []Finding

// Add formats a finding.
func (f *Findings) Add(level Level, subject, format string, args ...any) {
	*f = append(*f, Finding{level, subject, fmt.Sprintf(format, args...)})
}

// Has says whether any finding has this level.
func (f *Findings) Has(level Level) bool {
	return slices.ContainsFunc(*f, func(finding Finding) bool { return finding.Level == level })
}

// AddExpiries names each credential that has expired, or is due for renewal.
func (f *Findings) AddExpiries(subject string, credentials credential.Ring) {
	now := time.Now()
	for _, status := range credentials.Statuses() {
		level := Warning
		if status.Urgency(now) == credential.Expired {
			level = Problem
		}
		if status.IsDue(now) {
			f.Add(level, subject, "%s", status.Warning("the "+status.Name, now))
		}
	}
}

func (f *Findings) print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RESULT\tABOUT\tFINDING")
	for _, finding := range *f {
		fmt.Fprintf(table, "%s\t%s\t%s\n", finding.Level, cli.Printable(finding.Subject), cli.Printable(finding.Message))
	}
	return table.Flush()
}

// Nearest words the known name that is most like a wrong one, to end a message. It is empty if none is known.
func Nearest(wrong string, known []string) string {
	if len(known) == 0 {
		return ""
	}
	return fmt.Sprintf("; the nearest name is %q", userfile.Nearest(wrong, known))
}
