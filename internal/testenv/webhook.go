package testenv

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/gapless/gapless/client"
)

const webhookKey = "a key that only the tests use..."

// WebhookSecret is every Webhook's.
var WebhookSecret = "whsec_" + base64.StdEncoding.EncodeToString([]byte(webhookKey))

// Heard is an event that a sink has taken.
type Heard struct {
	client.Event
	// Document is the data, as far as it is one.
	Document client.Document
	Header   http.Header
	Body     string
}

// Hear reads an event's body.
func Hear(body []byte) (heard Heard, err error) {
	heard.Body = string(body)
	if err = json.Unmarshal(body, &heard.Event); err == nil && strings.HasPrefix(heard.Type, "gapless.document.") {
		err = json.Unmarshal(heard.Data, &heard.Document)
	}
	return heard, err
}

// Webhook takes only events that are signed as Standard Webhooks.
type Webhook struct {
	*httptest.Server

	mu     sync.Mutex
	heard  []Heard
	script func(Heard) int
}

// NewWebhook starts one that takes everything.
func NewWebhook() *Webhook {
	w := &Webhook{}
	w.Server = httptest.NewServer(http.HandlerFunc(w.serve))
	return w
}

// Script sets the status that events get from now on. Where script is nil, or returns 0, they are taken.
func (w *Webhook) Script(script func(Heard) int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.script = script
}

func (w *Webhook) serve(response http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // one that is cut short fails the signature
	mac := hmac.New(sha256.New, []byte(webhookKey))
	mac.Write([]byte(r.Header.Get("Webhook-Id") + "." + r.Header.Get("Webhook-Timestamp") + "." + string(body)))
	heard, err := Hear(body)
	if err != nil || heard.ID != r.Header.Get("Webhook-Id") ||
		!slices.Contains(strings.Fields(r.Header.Get("Webhook-Signature")), "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil))) {
		response.WriteHeader(http.StatusUnauthorized)
		return
	}
	heard.Header = r.Header
	w.mu.Lock()
	script := w.script
	w.mu.Unlock()
	if script != nil {
		if status := script(heard); status != 0 {
			response.WriteHeader(status)
			return
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.heard = append(w.heard, heard)
}

// Heard returns the events of some types, or with none given all, in order of arrival.
func (w *Webhook) Heard(types ...string) []Heard {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.heard), func(h Heard) bool { return len(types) > 0 && !slices.Contains(types, h.Type) })
}
