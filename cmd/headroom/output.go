package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/bytesize"
	"github.com/headroom-oracle/headroom/internal/cli"
)

// printer writes answers in the format that --output asks for.
type printer struct {
	stdout io.Writer
	json   bool
}

// addOutputFlag returns a function to call once the flags are parsed.
func addOutputFlag(cmd *cobra.Command) func() printer {
	format := cli.NewChoice("table", "table", "json")
	format.AddTo(cmd, "output", "o", "format of the answer")
	return func() printer { return printer{stdout: cmd.OutOrStdout(), json: format.String() == "json"} }
}

// show writes value as JSON, or as draw lays it out.
func show[T any](p printer, value T, draw func(*page, T)) error {
	if p.json {
		encoder := json.NewEncoder(p.stdout)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	}
	out := &page{now: time.Now()}
	draw(out, value)
	_, err := out.text.WriteTo(p.stdout)
	return err
}

// showRefusal returns err, having written the problem in it if JSON is wanted.
func (p printer) showRefusal(err error) error {
	if refused, ok := errors.AsType[*refusal](err); ok && p.json {
		return errors.Join(err, show(p, refused.Problem, nil))
	}
	return err
}

// page collects text for a terminal. All that is put on it is escaped, since
// names, notes and errors come from other people and systems.
type page struct {
	text bytes.Buffer
	now  time.Time
}

func (p *page) linef(format string, args ...any) {
	p.text.WriteString(cli.Printable(fmt.Sprintf(format, args...)) + "\n")
}

func (p *page) blank() { p.text.WriteByte('\n') }

// table aligns rows under header. It leaves out columns that are empty
// throughout, and writes "-" in other empty cells.
func (p *page) table(header []string, rows [][]string) {
	used := make([]bool, len(header))
	for _, row := range rows {
		for i, cell := range row {
			used[i] = used[i] || cell != ""
		}
	}
	aligned := tabwriter.NewWriter(&p.text, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		var cells []string
		for i, cell := range row {
			if used[i] {
				cells = append(cells, cli.Printable(cmp.Or(cell, "-")))
			}
		}
		fmt.Fprintln(aligned, strings.Join(cells, "\t"))
	}
	_ = aligned.Flush() // A buffer takes every write.
}

// age is the time since t, or "" if t is not known.
func (p *page) age(t *time.Time) string {
	if t == nil {
		return ""
	}
	return formatSpan(p.now.Sub(*t))
}

// formatSpan writes a span in its two largest units.
func formatSpan(span time.Duration) string {
	seconds := int64(max(span, 0).Round(time.Second) / time.Second)
	minutes, hours := seconds/60, seconds/3600
	switch {
	case minutes == 0:
		return fmt.Sprintf("%ds", seconds)
	case hours == 0:
		return strings.TrimSuffix(fmt.Sprintf("%dm%02ds", minutes, seconds%60), "00s")
	case hours < 48:
		return strings.TrimSuffix(fmt.Sprintf("%dh%02dm", hours, minutes%60), "00m")
	}
	return strings.TrimSuffix(fmt.Sprintf("%dd%02dh", hours/24, hours%24), "00h")
}

// shapeCells fills the columns CPUS, MEMORY and DISKS.
func shapeCells(shape restv1.Shape) (cpus, memory, disks string) {
	if shape.CPUs > 0 {
		cpus = fmt.Sprint(shape.CPUs)
	}
	if shape.Memory > 0 {
		memory = bytesize.Format(shape.Memory)
	}
	var sizes []string
	for _, disk := range shape.Disks {
		sizes = append(sizes, bytesize.Format(disk.Size))
	}
	return cpus, memory, strings.Join(sizes, " + ")
}
