package process_test

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	. "github.com/gapless/gapless/internal/testenv"
)

// outputOf demands that a command succeeds.
func outputOf(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%.200s: %v\n%s", command, err, output)
	}
	return string(output)
}

// printed is what a running program has written so far.
type printed struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (p *printed) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.buffer.Write(text)
}

func (p *printed) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.buffer.String()
}

// startServer returns once a command, which has the test's context, listens at an address.
func startServer(t *testing.T, command *exec.Cmd, address string) *printed {
	t.Helper()
	output := &printed{}
	command.Stdout, command.Stderr = output, output
	Check(t, command.Start())
	t.Cleanup(func() {
		_ = command.Wait() // the test's context has killed it
		if t.Failed() {
			t.Logf("%s:\n%.3000s", command, output)
		}
	})
	Eventually(t, address+" listens", func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		return err == nil && conn.Close() == nil
	})
	return output
}

// startSandbox runs "gapless sandbox", and returns its URL.
func (s *shell) startSandbox(flags ...string) string {
	s.t.Helper()
	address := fmt.Sprint("127.0.0.1:", Must(FreePort())(s.t))
	startServer(s.t, s.command(append([]string{"sandbox", "--listen", address}, flags...)...), address)
	return "http://" + address
}

// post returns the answer's status, or 0 if there is none.
func post(t *testing.T, address string, header http.Header, body string) int {
	request, _ := http.NewRequestWithContext(t.Context(), "POST", address, strings.NewReader(body))
	request.Header = header.Clone()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

// startFaultyProxy stands before a node. It loses the answer to the first request, refuses the next two, and then passes
// all on. Below /down it always fails.
func startFaultyProxy(t *testing.T, nodeURL string) string {
	t.Helper()
	node := httputil.NewSingleHostReverseProxy(Must(url.Parse(nodeURL))(t))
	var requests atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch count := requests.Add(1); {
		case count == 1:
			node.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		case count == 2:
			w.Header().Set("Retry-After", "1")
			http.Error(w, `{"code": "rate_limited", "detail": "too many"}`, http.StatusTooManyRequests)
		case count == 3 || strings.HasPrefix(r.URL.Path, "/down"):
			http.Error(w, "<html>Bad Gateway</html>", http.StatusBadGateway)
		default:
			node.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}
