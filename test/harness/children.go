package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// PID is a process that a program under test has started. Its methods need Linux.
type PID int

// Children lists the program's own child processes.
func (p *Process) Children() (children []PID) {
	needProc(p.t)
	paths, err := filepath.Glob("/proc/[0-9]*")
	require.NoError(p.t, err)
	for _, path := range paths {
		number, err := strconv.Atoi(filepath.Base(path))
		if pid := PID(number); err == nil && pid.field("status", "PPid") == strconv.Itoa(p.PID()) {
			children = append(children, pid)
		}
	}
	return children
}

// HasEnded also holds for a process that nobody has reaped.
func (pid PID) HasEnded() bool {
	state := pid.field("status", "State")
	return state == "" || state == "Z"
}

// MiB reads one line of the process's smaps_rollup, such as Pss or Anonymous.
func (pid PID) MiB(t testing.TB, line string) float64 {
	kib, err := strconv.ParseFloat(pid.field("smaps_rollup", line), 64)
	require.NoError(t, err)
	return kib / 1024
}

// field is empty if the process has gone.
func (pid PID) field(file, name string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	if match := regexp.MustCompile(`(?m)^` + name + `:\s+(\S+)`).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

func needProc(t testing.TB) {
	if _, err := os.Stat("/proc/self/status"); err != nil {
		t.Skip("SKIPPED, NOT PASSED: child processes are found through /proc")
	}
}
