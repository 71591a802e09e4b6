package admission

import (
	"context"
	"os"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Lane lets the callers of slow questions take turns, so that any number of them keep one core busy.
// The zero Lane is ready to use.
type Lane struct {
	setUp sync.Once
	turns *semaphore.Weighted
}

// Run does the work when its turn has come, and returns its error. If ctx ends while it waits, it returns a refusal.
// The work must not wait for the caller, who would then hold up the others.
func (l *Lane) Run(ctx context.Context, work func() error) error {
	l.setUp.Do(func() { l.turns = semaphore.NewWeighted(1) })
	if !l.turns.TryAcquire(1) && l.turns.Acquire(ctx, 1) != nil {
		return model.Refuse(model.CodeTooMany, "the call ended while it waited behind other slow ones: try again")
	}
	defer l.turns.Release(1)
	return work()
}

// leastThreads leaves some for grants while the lanes, the streams and the collector have theirs.
const leastThreads = 6

// KeepThreadsSpare lets Go use more threads than a small machine has cores, unless GOMAXPROCS says how many.
//
// When all of Go's threads are busy, a grant waits up to 10 ms at each of its steps for a reader
// to be interrupted. With a thread to spare the kernel decides, and it favours one that has just woken.
func KeepThreadsSpare() {
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) < leastThreads {
		runtime.GOMAXPROCS(leastThreads)
	}
}
