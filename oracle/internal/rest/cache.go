package rest

import (
	"strings"
	"sync"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
)

// mostCached bounds the replies that callers can have kept by making up cluster names.
const mostCached = 4096

// replyCache keeps encoded answers for one class, which is the question that gets asked in loops.
type replyCache struct {
	mu      sync.RWMutex
	replies map[question]cachedReply
}

type question struct{ class, cluster string }

type cachedReply struct {
	body     []byte
	validity service.Validity
}

func (c *replyCache) get(q question) cachedReply {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.replies[q]
}

func (c *replyCache) put(q question, reply cachedReply) {
	if len(q.cluster) > model.MaxNameLength {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.replies == nil || len(c.replies) >= mostCached {
		c.replies = map[question]cachedReply{}
	}
	c.replies[question{strings.Clone(q.class), strings.Clone(q.cluster)}] = reply
}
