package pvesim

import (
	"fmt"
	"strings"
	"time"
)

// task is work that a call has started. Here it is over by the time of the reply.
type task struct {
	kind, subject, node, user string
	number                    int
	startedAt                 int64
	exitStatus                string
}

// runTask answers with the ID of a task, even if the work has failed, unless the call itself was refused.
func (c *Cluster) runTask(r *request, kind, subject string, outcome *Error) (any, *Error) {
	user, _, _ := strings.Cut(r.login.token, "=")
	t := task{kind: kind, subject: subject, node: r.node.Name, user: user, number: len(c.tasks) + 1, startedAt: time.Now().Unix(), exitStatus: "OK"}
	if outcome != nil {
		if !outcome.InTask {
			return nil, outcome
		}
		t.exitStatus = outcome.Message
	}
	id := fmt.Sprintf("UPID:%s:%08X:%08X:%08X:%s:%s:%s:", t.node, t.number, t.number, t.startedAt, kind, subject, user)
	c.tasks[id] = t
	return id, nil
}

// getTask says "stopped" of every finished task. Only the exit status tells success from failure.
func (c *Cluster) getTask(r *request) (any, *Error) {
	t, ok := c.tasks[r.PathValue("upid")]
	if !ok {
		return nil, badParam("upid", "no such task")
	}
	return row{
		"upid": r.PathValue("upid"), "type": t.kind, "id": t.subject, "node": t.node, "user": t.user,
		"pid": t.number, "pstart": t.number, "starttime": t.startedAt, "status": "stopped", "exitstatus": t.exitStatus,
	}, nil
}
