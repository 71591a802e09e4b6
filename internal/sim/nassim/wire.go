package nassim

import (
	"net/http"
	"time"
)

type (
	row        = map[string]any
	recording  map[string]any
	rateWindow struct{}
	session    struct {
		drop          func()
		expiresAt     time.Time
		subscriptions map[string]string
	}
	event struct {
		Msg, Collection string
		ID              any
		Fields          row
	}
)

func (n *NAS) routes() http.Handler            { return http.NotFoundHandler() }
func (n *NAS) loadRecording() error            { return nil }
func (n *NAS) publish(event)                   {}
func (n *NAS) publishLifecycle(*VM)            {}
func (n *NAS) publishDataset(string, *dataset) {}
func (n *NAS) vmRow(*VM) row                   { return nil }
func (n *NAS) poolRow(*pool) row               { return nil }
func instanceRow(*Instance) row                { return nil }
