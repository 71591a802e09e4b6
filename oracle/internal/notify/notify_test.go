package notify

import (
	"bufio"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/history"
)

var missed = history.Event{ID: 7, Topic: history.Topic{Kind: history.HandoverMissed}, Message: "dev has not given back <!channel>"}

func start(t *testing.T, receivers ...Receiver) *Notifier {
	n := New(slog.New(slog.DiscardHandler))
	for i := range receivers {
		receivers[i].Kinds = DefaultKinds()
		require.NoError(t, receivers[i].Check())
	}
	n.Configure(receivers)
	t.Cleanup(n.Close)
	return n
}

type delivery struct {
	header http.Header
	body   string
}

// listen answers with each of the statuses in turn, and then with 200.
func listen(t *testing.T, statuses ...int) (string, <-chan delivery) {
	var calls atomic.Int64
	got := make(chan delivery, 2*queueLength)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got <- delivery{r.Header, string(body)}
		if n := int(calls.Add(1)); n <= len(statuses) {
			w.WriteHeader(statuses[n-1])
		}
		fmt.Fprint(w, "{}")
	}))
	t.Cleanup(server.Close)
	return server.URL, got
}

func TestAWebhookIsSignedAndRetried(t *testing.T) {
	url, got := listen(t, http.StatusBadGateway, http.StatusBadRequest)
	n := start(t, Receiver{URL: url, Secret: "whsec_" + base64.StdEncoding.EncodeToString([]byte("key"))})
	n.Notify(history.Event{ID: 6, Topic: history.Topic{Kind: history.Granted}})
	n.Notify(missed)
	n.Notify(history.Event{ID: 8, Topic: missed.Topic})
	for _, id := range []string{"7", "7", "8"} {
		d := <-got
		signature := hmac.New(sha256.New, []byte("key"))
		fmt.Fprint(signature, id+"."+d.header.Get("Webhook-Timestamp")+"."+d.body)
		assert.Equal(t, id, d.header.Get("Webhook-Id"))
		assert.Equal(t, "v1,"+base64.StdEncoding.EncodeToString(signature.Sum(nil)), d.header.Get("Webhook-Signature"))
		assert.Contains(t, d.body, `"kind":"handover-missed"`)
	}
}

func TestAnIntendedRefusalIsNotSent(t *testing.T) {
	url, got := listen(t)
	n := start(t, Receiver{URL: url})
	n.Notify(history.Event{ID: 1, Topic: history.Topic{Kind: history.GrowthRefused, Intended: true}})
	n.Notify(history.Event{ID: 2, Topic: history.Topic{Kind: history.GrowthRefused}})
	assert.Equal(t, "2", (<-got).header.Get("Webhook-Id"))
}

func TestADeadReceiverHoldsUpNothing(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	url, got := listen(t)
	n := start(t, Receiver{Name: "dead", URL: "http://" + silent.Addr().String()}, Receiver{Name: "alive", URL: url})
	for range 2 * queueLength {
		n.Notify(missed)
		<-got
	}
	assert.Len(t, n.queues[0].events, queueLength)
}

func TestNtfy(t *testing.T) {
	url, got := listen(t)
	start(t, Receiver{URL: strings.Replace(url, "http", "ntfy", 1) + "/headroom?scheme=http"}).Notify(missed)
	d := <-got
	assert.Equal(t, "dev has not given back ‹!channel›", d.body)
	assert.Equal(t, "Headroom: handover-missed", d.header.Get("Title"))
}

func TestMail(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	start(t, Receiver{URL: "smtp://" + listener.Addr().String() + "/?from=nas@example.com&to=ops@example.com&usestarttls=no&encryption=None"}).Notify(missed)
	conn, err := listener.Accept()
	require.NoError(t, err)
	defer conn.Close()
	lines := textproto.NewReader(bufio.NewReader(conn))
	for line := ""; line != "DATA"; {
		fmt.Fprint(conn, map[bool]string{true: "220 ready\r\n", false: "250 ok\r\n"}[line == ""])
		line, err = lines.ReadLine()
		require.NoError(t, err)
	}
	fmt.Fprint(conn, "354 go on\r\n")
	mail, err := lines.ReadDotBytes()
	require.NoError(t, err)
	assert.Contains(t, string(mail), "Subject: Headroom: handover-missed")
	assert.Contains(t, string(mail), "dev has not given back")
}

func TestURLsAreCheckedAndNeverQuoted(t *testing.T) {
	assert.NoError(t, Receiver{URL: "slack://hook:T00000000-B00000000-XXXXXXXXXXXXXXXXXXXXXXXX@webhook"}.Check())
	for _, url := range []string{"hunter2", "https://", "gopher://hunter2", "slack://hunter2@channel", "smtp://user:hunter2@mail.example:port/", "ntfy://a/b?hunter2=1"} {
		err := Receiver{URL: url}.Check()
		require.Error(t, err, url)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	assert.NotContains(t, Receiver{URL: "https://example.com/hooks/hunter%32"}.redact(errors.New(`Post "https://example.com/hooks/hunter2": EOF`)), "hunter")
}

func TestAMessageLinksToThePage(t *testing.T) {
	url, got := listen(t)
	const page = "https://nas.lan:7480/"
	n := start(t, Receiver{URL: strings.Replace(url, "http", "ntfy", 1) + "/headroom?scheme=http", PageURL: page})
	for fragment, event := range map[string]history.Event{
		"":                                   missed,
		"#explain=etl&cluster=batch&count=3": {Topic: history.Topic{Kind: history.GrowthRefused, Class: "etl", Cluster: "batch"}, Count: 3},
		"#explain=a%26b&cluster=%40all+%3C&count=1": {Topic: history.Topic{Kind: history.GrowthRefused, Class: "a&b", Cluster: "@all <"}},
		"#waiting=batch": {Topic: history.Topic{Kind: history.GrowthRefused, Cluster: "batch"}},
	} {
		event.Message = "refused"
		n.Notify(event)
		assert.Equal(t, "refused\n"+page+fragment, (<-got).body)
	}
}
