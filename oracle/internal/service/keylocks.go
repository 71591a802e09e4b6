package service

import (
	"sync"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// keyLocks lets one request at a time use an idempotency key.
type keyLocks struct {
	inUse sync.Map // model.Origin to a chan struct{} that is closed on unlock
}

func (k *keyLocks) lock(origin model.Origin) (unlock func()) {
	mine := make(chan struct{})
	for {
		theirs, taken := k.inUse.LoadOrStore(origin, mine)
		if !taken {
			return func() {
				k.inUse.Delete(origin)
				close(mine)
			}
		}
		<-theirs.(chan struct{})
	}
}
