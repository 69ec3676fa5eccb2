package inprocess_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gapless/gapless/internal/inprocess"
	. "github.com/gapless/gapless/internal/testenv"
)

// The tests run in bubbles, where time is simulated and a goroutine that is left behind fails the test.

func transportTo(handler http.HandlerFunc) *inprocess.Transport {
	return inprocess.NewTransport(handler, slog.New(slog.DiscardHandler))
}

func post(ctx context.Context, transport *inprocess.Transport) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, inprocess.URL, strings.NewReader("question"))
	if err != nil {
		return nil, err
	}
	return transport.RoundTrip(request)
}

// fetch returns as much of the answer as arrived.
func fetch(ctx context.Context, transport *inprocess.Transport) (string, error) {
	response, err := post(ctx, transport)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func TestAnAnswerStreamsUntilItsBodyIsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		response, err := post(t.Context(), transportTo(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Asked", r.Header.Get("Content-Length"))
			w.WriteHeader(http.StatusCreated)
			_, _ = io.Copy(w, r.Body)
			<-r.Context().Done()
		}))
		Check(t, err)
		part := Must(io.ReadAll(io.LimitReader(response.Body, int64(len("question")))))(t)
		Equal(t, "the answer", []string{response.Status, response.Header.Get("Asked"), string(part)}, []string{"201 Created", "8", "question"})
		Check(t, response.Body.Close())
	})
}

func TestHowAnAnswerEnds(t *testing.T) {
	abort := func(*http.Request) { panic(http.ErrAbortHandler) }
	hang := func(r *http.Request) { <-r.Context().Done() }
	for name, c := range map[string]struct {
		written string
		then    func(*http.Request)
		want    error
		logged  bool
	}{
		"whole":                   {written: "all", then: func(*http.Request) {}},
		"empty":                   {then: func(*http.Request) {}},
		"aborted at once":         {then: abort, want: io.ErrUnexpectedEOF},
		"aborted midway":          {written: "part", then: abort, want: io.ErrUnexpectedEOF},
		"a panic":                 {then: func(*http.Request) { panic("a bug") }, want: io.ErrUnexpectedEOF, logged: true},
		"given up before a start": {then: hang, want: context.DeadlineExceeded},
		"given up midway":         {written: "part", then: hang, want: context.DeadlineExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var log strings.Builder
				transport := inprocess.NewTransport(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if c.written != "" {
						_, _ = io.WriteString(w, c.written)
					}
					c.then(r)
				}), slog.New(slog.NewTextHandler(&log, nil)))
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				body, err := fetch(ctx, transport)
				Equal(t, "body, error and log", []any{body, err, log.Len() > 0}, []any{c.written, c.want, c.logged})
			})
		})
	}
}

func TestACancelledRequestNeverReachesTheHandler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := fetch(ctx, transportTo(func(http.ResponseWriter, *http.Request) { t.Error("the handler ran") }))
		Equal(t, "the error", err, context.Canceled)
	})
}

func TestShutdownWaitsForAHandlerThatItsCallerHasLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport := transportTo(func(http.ResponseWriter, *http.Request) { time.Sleep(5 * time.Second) })
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := fetch(ctx, transport)
		Equal(t, "the caller's wait", []any{err, time.Since(began)}, []any{context.DeadlineExceeded, time.Second})
		transport.Shutdown(time.Minute)
		Equal(t, "the wait of Shutdown", time.Since(began), 5*time.Second)
		_, err = fetch(t.Context(), transport)
		Equal(t, "a later request is refused", errors.Is(err, net.ErrClosed), true)
	})
}

func TestShutdownCancelsWhatOutlastsItsGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport := transportTo(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		time.AfterFunc(time.Second, func() { transport.Shutdown(time.Minute) })
		_, err := fetch(t.Context(), transport)
		Equal(t, "the error", err, io.ErrUnexpectedEOF)
	})
}
