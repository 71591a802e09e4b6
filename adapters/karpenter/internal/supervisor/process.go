package supervisor

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/link"
)

// runChild runs the child once, and returns the state in which that leaves the cluster.
func (k *keeper) runChild(ctx context.Context) link.Status {
	failed := func(format string, args ...any) link.Status {
		return link.Status{State: link.Failed, Reason: fmt.Sprintf(format, args...)}
	}
	reports, childsEnd, err := os.Pipe()
	if err != nil {
		return failed("its process cannot be started: %v", err)
	}
	defer reports.Close()
	cmd, logs := k.command(), &relay{log: k.log}
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = logs, logs, []*os.File{childsEnd}
	orders, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	_ = childsEnd.Close()
	if err != nil {
		return failed("its process cannot be started: %v", err)
	}

	var helpers sync.WaitGroup
	defer helpers.Wait()
	alive, died := context.WithCancel(context.WithoutCancel(ctx))
	defer died()
	helpers.Go(func() { k.sendOrders(alive, orders) })
	helpers.Go(func() { stopWith(ctx, alive, orders, cmd.Process) })

	last, hung := k.readReports(reports)
	if hung {
		_ = cmd.Process.Kill()
	}
	err = cmd.Wait()
	switch {
	case hung:
		return failed("its process hung, and was killed")
	case err != nil && logs.lastWords != "":
		return failed("its process ended with %v: %s", err, logs.lastWords)
	case err != nil:
		return failed("its process ended with %v", err)
	case last.State == link.Left || last.State.IsTrouble():
		return last
	}
	return failed("its process was told to stop")
}

// sendOrders may block on a child that hangs, until that is killed.
func (k *keeper) sendOrders(alive context.Context, orders io.Writer) {
	for encoder := json.NewEncoder(orders); encoder.Encode(k.latestOrder()) == nil; {
		select {
		case <-k.ordered:
		case <-alive.Done():
			return
		}
	}
}

// stopWith stops the child when ctx ends, and kills one that takes too long over that.
func stopWith(ctx, alive context.Context, orders io.Closer, child *os.Process) {
	select {
	case <-alive.Done():
		return
	case <-ctx.Done():
		_ = orders.Close()
	}
	select {
	case <-alive.Done():
	case <-time.After(link.StopTimeout):
		_ = child.Kill()
	}
}

// readReports returns when the child has ended, or has hung.
func (k *keeper) readReports(reports *os.File) (last link.Status, hung bool) {
	began := time.Now()
	for decoder := json.NewDecoder(reports); ; {
		var report link.Report
		_ = reports.SetReadDeadline(time.Now().Add(k.patience.silence))
		if err := decoder.Decode(&report); err != nil {
			return last, os.IsTimeout(err)
		}
		if report.State != link.Starting {
			began = time.Now()
		} else if time.Since(began) > k.patience.start {
			return last, true
		}
		last = report.Status
		k.hear(report)
	}
}
