package console_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"mime"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	. "github.com/gapless/gapless/internal/testenv"
)

// plainHost is the loopback address under a name that browsers do not trust, as an intranet's is without TLS.
const plainHost = "console.test"

// browser is one Chromium for all tests.
type browser struct {
	once sync.Once
	ctx  context.Context //nolint:containedctx // the browser's lifetime
	stop func()
	err  error
}

var chromium browser

func (b *browser) start(program string) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP "+plainHost+" 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stopBrowser := chromedp.NewContext(allocator)
	b.ctx, b.stop = ctx, func() { stopBrowser(); stopAllocator() }
	b.err = chromedp.Do(ctx)
}

func (b *browser) close() {
	if b.stop != nil {
		b.stop()
	}
}

func findChromium(t *testing.T) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if program, err := exec.LookPath(name); err == nil {
			return program
		}
	}
	skip(t, fmt.Errorf("chromium was %w", ErrNotInstalled))
	return ""
}

func skip(t *testing.T, err error) {
	t.Helper()
	if os.Getenv("GAPLESS_TEST_NO_SKIP") != "" {
		t.Fatal(err)
	}
	// Without -v, go test shows nothing of a package that passes.
	if terminal, openErr := os.OpenFile("/dev/tty", os.O_WRONLY, 0); openErr == nil {
		fmt.Fprintf(terminal, "skipping %s: %v\n", t.Name(), err)
		_ = terminal.Close()
	}
	t.Skip(err)
}

// tab has cookies of its own. An error in its console, a CSP violation for one, fails the test.
type tab struct {
	t    *testing.T
	ctx  context.Context //nolint:containedctx // the tab's lifetime
	base string
}

func newTab(t *testing.T, base string) *tab {
	t.Helper()
	return newTabFor(t, base, 3*Patience)
}

func newTabFor(t *testing.T, base string, life time.Duration) *tab {
	t.Helper()
	program := findChromium(t)
	chromium.once.Do(func() { chromium.start(program) })
	Check(t, chromium.err)
	ctx, closeTab := chromedp.NewContext(chromium.ctx, chromedp.WithNewBrowserContext())
	Check(t, chromedp.Do(ctx))
	ctx, cancel := context.WithTimeout(ctx, life)
	messages := chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range messages {
			// Chromium logs a page's own 4xx status, which the tests check where they expect one.
			refusal := message.Source == "network" && strings.Contains(message.Text, "status of 4") && !strings.Contains(message.URL, "/assets/")
			if err == nil && !refusal && (message.Type == chromedp.ConsoleError || message.IsException()) {
				t.Errorf("the browser's console, at %s: %s", message.URL, message)
			}
		}
	})
	t.Cleanup(func() {
		cancel()
		listening.Wait()
		closeTab()
	})
	return &tab{t, ctx, base}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	Check(b.t, chromedp.Do(b.ctx, steps...))
}

func (b *tab) open(path string) {
	b.t.Helper()
	Equal(b.t, "the status of "+path, Must(chromedp.Run(b.ctx, chromedp.NavigateResponse(b.base+path)))(b.t).Status, 200)
}

// eval does not wait, and cannot be outrun by a refresh that replaces the nodes.
func (b *tab) eval(format string, args ...any) string {
	b.t.Helper()
	return Must(chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(format, args...)+")")))(b.t)
}

// follow clicks a link or a button, and returns the status of the page that it leads to.
func (b *tab) follow(selector string) int64 {
	b.t.Helper()
	return Must(chromedp.RunResponse(b.ctx, chromedp.Evaluate[chromedp.Void](fmt.Sprintf("document.querySelector(%q).click()", selector))))(b.t).Status
}

func (b *tab) fill(name, value string) {
	b.t.Helper()
	b.eval("document.querySelector('main [name=%q]').value = %q", name, value)
}

func (b *tab) text(selector string) string {
	b.t.Helper()
	return b.eval("[...document.querySelectorAll(%q)].map((e) => e.value ?? e.textContent.trim()).join('|')", selector)
}

func (b *tab) waitFor(selector string) {
	b.t.Helper()
	Eventually(b.t, "the page has "+selector, func() bool { return b.eval("document.querySelector(%q) !== null", selector) == "true" })
}

func (b *tab) signIn(token string) {
	b.t.Helper()
	b.open("/")
	b.fill("token", token)
	Equal(b.t, "signing in", b.follow("main button"), 200)
}

func (b *tab) await(promise string) string {
	b.t.Helper()
	return Must(chromedp.Run(b.ctx, chromedp.Evaluate[string](promise, chromedp.EvalAwaitPromise)))(b.t)
}

// back presses the Back button, and waits for the page before.
func (b *tab) back() {
	b.t.Helper()
	left := b.eval("location.href")
	b.eval("history.back()")
	Eventually(b.t, "the page before has loaded", func() bool {
		loaded, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](fmt.Sprintf("location.href !== %q && document.readyState === 'complete'", left)))
		return err == nil && loaded
	})
}

// tabTo presses the Tab key until an element has the focus.
func (b *tab) tabTo(selector string) {
	b.t.Helper()
	for range 200 {
		if b.do(chromedp.KeyEvent(kb.Tab)); b.eval("document.activeElement.matches(%q)", selector) == "true" {
			return
		}
	}
	b.t.Fatalf("the Tab key does not reach %s", selector)
}

// enter waits for the page that the Enter key leads to.
func (b *tab) enter() {
	b.t.Helper()
	Must(chromedp.RunResponse(b.ctx, chromedp.KeyEvent(kb.Enter)))(b.t)
}

// beyondTheEdge names the first elements that reach past the window's right edge.
func (b *tab) beyondTheEdge(selector string) string {
	b.t.Helper()
	return b.eval(`[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility() && e.getBoundingClientRect().right > document.documentElement.clientWidth)
		.slice(0, 3).map((e) => 'too wide: ' + e.outerHTML.slice(0, 80))`, selector)
}

type file struct{ name, content string }

// download fetches what a link or a form's button leads to.
func (b *tab) download(selector string) file {
	b.t.Helper()
	disposition, content, _ := strings.Cut(b.await(fmt.Sprintf(`(async (e) => {
		const response = await fetch(e.href ?? e.form.action + '?' + new URLSearchParams(new FormData(e.form, e)));
		return response.headers.get('Content-Disposition') + '\n' + btoa(Array.from(new Uint8Array(await response.arrayBuffer()), (c) => String.fromCharCode(c)).join(''));
	})(document.querySelector(%q))`, selector)), "\n")
	_, parameters, err := mime.ParseMediaType(disposition)
	Check(b.t, err)
	return file{parameters["filename"], string(Must(base64.StdEncoding.DecodeString(content))(b.t))}
}
