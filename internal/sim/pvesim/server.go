package pvesim

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/internal/sleep"
	"github.com/headroom-oracle/headroom/internal/testcert"
)

const (
	apiRoot     = "/api2/json"
	contentType = "application/json;charset=UTF-8"
)

func (c *Cluster) listen() error {
	ca, err := testcert.NewCA()
	if err != nil {
		return err
	}
	cert, err := ca.Server()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	c.url, c.caPEM = "https://"+listener.Addr().String(), ca.PEM()
	c.server = &http.Server{Handler: c.router(), ErrorLog: log.New(io.Discard, "", 0)}
	// Proxmox speaks only HTTP/1.1, so the listener offers nothing else.
	secure := tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{cert.TLS}})
	go func() { _ = c.server.Serve(secure) }()
	return nil
}

// Close stops serving and drops every connection.
func (c *Cluster) Close() {
	if c.server != nil {
		_ = c.server.Close()
	}
}

// serve takes one call through its fault, and writes the reply.
func (c *Cluster) serve(w http.ResponseWriter, r *http.Request, to route) {
	var fault Fault
	var cleared <-chan struct{}
	var entry NodeState
	c.locked(func() {
		fault, cleared = c.traffic.begin(strings.TrimPrefix(r.URL.Path, apiRoot))
		entry = c.node(c.cfg.Entry).State
	})
	data, err := func() (any, *Error) {
		defer c.locked(func() { c.traffic.open-- })
		c.passEntry(r.Context(), entry)
		fault.before(r.Context(), cleared)
		return c.answer(r, to)
	}()
	if fault.After != nil {
		fault.After()
	}
	switch {
	case fault.Drop:
		panic(http.ErrAbortHandler)
	case fault.Err != nil:
		writeError(w, fault.Err, []byte(`{"data":null}`))
	case fault.Body != "":
		writeBody(w, []byte(fault.Body))
	case err != nil:
		writeError(w, err, errorBody(err))
	default:
		writeBody(w, encode(row{"data": data}))
	}
}

// passEntry drops a call to a silent entry node, which cannot even send an error.
func (c *Cluster) passEntry(ctx context.Context, entry NodeState) {
	switch entry {
	case Online, Maintenance:
		return
	case Unreachable, Hung:
		wait(ctx, c.cfg.ProxyTimeout)
	}
	panic(http.ErrAbortHandler)
}

func (f Fault) before(ctx context.Context, cleared <-chan struct{}) {
	if f.Hang {
		select {
		case <-cleared:
		case <-ctx.Done():
			panic(http.ErrAbortHandler)
		}
	}
	wait(ctx, f.Delay)
	if f.Before != nil {
		f.Before()
	}
}

func wait(ctx context.Context, d time.Duration) {
	if d > 0 {
		sleep.For(ctx, d)
	}
}

func encode(reply row) []byte {
	body, err := json.Marshal(reply)
	if err != nil {
		panic(fmt.Sprintf("simulated Proxmox: a reply is not JSON: %v", err))
	}
	return body
}

// errorBody is empty for the errors that arise before a call reaches the API.
func errorBody(err *Error) []byte {
	if err.Status == http.StatusUnauthorized || err.Status >= statusNoConnection {
		return nil
	}
	reply := row{"data": nil, "message": err.Message + "\n"}
	if err.Params != nil {
		reply["errors"] = err.Params
	}
	return encode(reply)
}

func writeBody(w http.ResponseWriter, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Server", "pve-api-daemon/3.0")
	_, _ = w.Write(body)
}

// writeError takes over the connection, because net/http cannot put a message in the status line.
func writeError(w http.ResponseWriter, e *Error, body []byte) {
	conn, out, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	reason, _, _ := strings.Cut(e.Message, "\n")
	fmt.Fprintf(out, "HTTP/1.1 %d %s\r\n", e.Status, reason)
	fmt.Fprintf(out, "Connection: close\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s", contentType, len(body), body)
	_ = out.Flush()
}
