package httpserve_test

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/gapless/gapless/internal/httpserve"
	"github.com/gapless/gapless/internal/panics"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestAPanicIsAnswered500UnlessTheAnswerHasBegun(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	serve := func(handler http.HandlerFunc) (status int, cause any) {
		defer func() { cause = recover() }()
		answer := httptest.NewRecorder()
		httpserve.Serve(answer, nil, slog.New(slog.NewTextHandler(&log, nil)), handler, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(500) })
		return answer.Code, nil
	}
	status, cause := serve(func(http.ResponseWriter, *http.Request) { panic("a bug") })
	Equal(t, "status and panic", []any{status, cause}, []any{500, nil})
	Contains(t, log.String(), "a bug", "httpserve_test.go")

	_, cause = serve(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte("half"))
		panic("a bug")
	})
	Equal(t, "panic", cause, panics.Abort)
}
