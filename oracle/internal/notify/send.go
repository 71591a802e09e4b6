package notify

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/chat/discord"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/chat/slack"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/email/smtp"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/push/ntfy"
	"github.com/nicholas-fedor/shoutrrr/pkg/types"

	"github.com/headroom-oracle/headroom/oracle/internal/history"
)

// IsWebhook says whether the receiver gets signed JSON.
func (r Receiver) IsWebhook() bool {
	scheme, _, _ := strings.Cut(strings.ToLower(r.URL), "://")
	return scheme == "http" || scheme == "https"
}

// Check reports a URL that cannot work, without quoting it.
func (r Receiver) Check() error {
	if u, err := url.Parse(r.URL); r.IsWebhook() && err == nil && u.Host != "" {
		return nil
	}
	if _, err := r.service(); err != nil {
		return errors.New(r.redact(err))
	}
	return nil
}

func (r Receiver) service() (types.Service, error) {
	u, err := url.Parse(r.URL)
	var service types.Service
	if err == nil {
		service = map[string]types.Service{"slack": &slack.Service{}, "discord": &discord.Service{}, "ntfy": &ntfy.Service{}, "smtp": &smtp.Service{}}[u.Scheme]
	}
	if service == nil {
		return nil, errors.New("give a URL that starts with https://, http://, slack://, discord://, ntfy:// or smtp://")
	}
	if err := service.Initialize(u, log.New(io.Discard, "", 0)); err != nil {
		return nil, fmt.Errorf("%w: see the examples in the manual", err)
	}
	return service, nil
}

func (r Receiver) send(ctx context.Context, event history.Event) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if r.IsWebhook() {
		return r.post(ctx, event)
	}
	service, err := r.service()
	if err != nil {
		return backoff.Permanent(err)
	}
	// A VM's name must not be able to call out to a whole channel.
	message := strings.NewReplacer("<", "‹", ">", "›", "@", "＠").Replace(event.Message)
	if link := r.linkTo(event); link != "" {
		message += "\n" + link
	}
	sent := make(chan error, 1)
	go func() { sent <- service.Send(message, &types.Params{"title": "Headroom: " + string(event.Kind)}) }()
	select {
	case err := <-sent:
		return err
	case <-ctx.Done():
		// It may still arrive, and another try would leave one more call hanging.
		return backoff.Permanent(ctx.Err())
	}
}

// post follows the Standard Webhooks specification, so that its libraries can check the signature.
func (r Receiver) post(ctx context.Context, event history.Event) error {
	body, err := json.Marshal(struct {
		history.Event
		Link string `json:"link,omitempty"`
	}{event, r.linkTo(event)})
	if err != nil {
		return backoff.Permanent(err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL, bytes.NewReader(body))
	if err != nil {
		return backoff.Permanent(err)
	}
	id, sent := fmt.Sprint(event.ID), fmt.Sprint(time.Now().Unix())
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Webhook-Id", id)
	request.Header.Set("Webhook-Timestamp", sent)
	if r.Secret != "" {
		signature := hmac.New(sha256.New, r.key())
		fmt.Fprintf(signature, "%s.%s.%s", id, sent, body)
		request.Header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(signature.Sum(nil)))
	}
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	reply, err := client.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	err = fmt.Errorf("the receiver answered HTTP %d", reply.StatusCode)
	switch code := reply.StatusCode; {
	case code < http.StatusMultipleChoices:
		return nil
	case code >= http.StatusInternalServerError, code == http.StatusTooManyRequests, code == http.StatusRequestTimeout:
		return err
	default:
		return backoff.Permanent(err)
	}
}

func (r Receiver) key() []byte {
	if encoded, ok := strings.CutPrefix(r.Secret, "whsec_"); ok {
		if key, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			return key
		}
	}
	return []byte(r.Secret)
}

// redact takes every word of the URL out of an error, since any of them may be a token.
func (r Receiver) redact(err error) string {
	text := err.Error()
	_, rest, _ := strings.Cut(r.URL, "://")
	unescaped, _ := url.QueryUnescape(rest)
	words := strings.FieldsFunc(rest+"/"+unescaped, func(c rune) bool { return strings.ContainsRune(":/@?&=-", c) })
	slices.SortFunc(words, func(a, b string) int { return len(b) - len(a) })
	for _, word := range words {
		if len(word) >= 4 {
			text = strings.ReplaceAll(text, word, "…")
		}
	}
	return text
}
