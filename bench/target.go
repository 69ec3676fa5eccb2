package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// target accepts nearly everything, and is the webhook too. It does as little as it can, since it shares the machine with
// what is measured.
type target struct {
	*httptest.Server
	client *http.Client
	delay  atomic.Int64
	events atomic.Int64
	// awaited hears of each event of a key with awaitedStem.
	awaited chan struct{}
	// watch, if set, hears of each send as it arrives.
	watch atomic.Pointer[func(body []byte)]
	// sickness, if set, answers the sends of sickIssuer.
	sickness atomic.Pointer[http.HandlerFunc]

	mu sync.Mutex
	// received counts sends by issuer and number.
	received map[string][]uint8
	distinct int
}

func startTarget() *target {
	t := &target{client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}, awaited: make(chan struct{}, 1)}
	t.reset()
	t.Server = httptest.NewServer(t)
	return t
}

func (t *target) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		_, _ = io.WriteString(w, `{"documents":[]}`)
		return
	}
	body := make([]byte, max(0, r.ContentLength))
	if _, err := io.ReadFull(r.Body, body); err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	} else if r.URL.Path == "/events" {
		t.serveEvent(w, body)
		return
	} else if r.URL.Path == hangingPath {
		<-r.Context().Done()
		return
	}
	if bytes.HasSuffix(body, []byte(rejectedPayload+"}")) {
		w.WriteHeader(http.StatusUnprocessableEntity)
		return
	}
	if watch := t.watch.Load(); watch != nil {
		(*watch)(body)
	}
	issuer := member(body, "issuer")
	sickness := t.sickness.Load()
	if sickness != nil && issuer == sickIssuer {
		(*sickness)(w, r)
		return
	}
	number := member(body, "number")
	t.note(issuer, must(strconv.Atoi(number)))
	time.Sleep(time.Duration(t.delay.Load()))
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, `{"uuid":"`+member(body, "uuid")+`","number":"`+number+`","status":"accepted"}`)
}

// The target rejects this payload, and the webhook refuses the events of keys with this stem.
const (
	rejectedPayload = `{"rejected":true}`
	refusedStem     = "refused"
)

const (
	awaitedStem = "awaited"
	hangingPath = "/events/hanging"
)

func (t *target) serveEvent(w http.ResponseWriter, body []byte) {
	switch key := member(body, "subject"); {
	case strings.HasPrefix(key, refusedStem):
		w.WriteHeader(http.StatusBadRequest)
		return
	case strings.HasPrefix(key, awaitedStem):
		t.awaited <- struct{}{}
	}
	t.events.Add(1)
}

func member(body []byte, name string) string {
	_, rest, _ := bytes.Cut(body, []byte(`"`+name+`":"`))
	value, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(value)
}

func (t *target) note(issuer string, number int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	sends := t.received[issuer]
	sends = append(sends, make([]uint8, max(0, number+1-len(sends)))...)
	sends[number]++
	t.received[issuer] = sends
	if sends[number] == 1 {
		t.distinct++
	}
}

func (t *target) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.received, t.distinct = map[string][]uint8{}, 0
	t.events.Store(0)
}

func (t *target) count() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.distinct
}

// slowly makes each send take a while during work.
func (t *target) slowly(delay time.Duration, work func()) {
	t.delay.Store(int64(delay))
	defer t.delay.Store(0)
	work()
}

// require demands exactly 1 to last, each sent once, so that no figure comes from work left undone.
func (t *target) require(last int) { t.requireRun(1, last) }

func (t *target) requireRun(first, last int) { t.requireRuns([]string{""}, first, last) }

// requireRuns demands the same run of each issuer, and nothing else.
func (t *target) requireRuns(issuers []string, first, last int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	count := last - first + 1
	for _, issuer := range issuers {
		sends := t.received[issuer]
		if len(sends) != last+1 || bytes.Count(sends[first:], []byte{1}) != count {
			check(fmt.Errorf("the target did not get each of %d to %d once from issuer %q", first, last, issuer))
		}
	}
	if t.distinct != count*len(issuers) {
		check(fmt.Errorf("the target got %d numbers, and not %d", t.distinct, count*len(issuers)))
	}
}

// send is the call that every contender but gapless makes.
func (t *target) send(ctx context.Context, number int64, payload []byte) error {
	_, err := t.post(ctx, t.URL+"/documents", fmt.Appendf(nil, `{"number":"%d","uuid":"00000000-0000-4000-8000-%012d","payload":%s}`, number, number, payload))
	return err
}

// post is the one client of every contender's server. It returns the status, and an error for one of 500 or more.
func (t *target) post(ctx context.Context, url string, body []byte) (int, error) {
	request := must(http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+adminToken)
	response, err := t.client.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if _, err = io.Copy(io.Discard, response.Body); response.StatusCode >= http.StatusInternalServerError {
		err = fmt.Errorf("%s answered %s", url, response.Status)
	}
	return response.StatusCode, err
}

// get returns the length of an answer, which must be 200.
func (t *target) get(ctx context.Context, url string) int64 {
	request := must(http.NewRequestWithContext(ctx, http.MethodGet, url, nil))
	request.Header.Set("Authorization", "Bearer "+adminToken)
	response, err := t.client.Do(request)
	check(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		check(fmt.Errorf("%s answered %s", url, response.Status))
	}
	return must(io.Copy(io.Discard, response.Body))
}

// inParallel has workers call work with 1 to last, and returns how long that took.
func inParallel(ctx context.Context, workers, last int, work func(context.Context, int64) error) time.Duration {
	began := time.Now()
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range workers {
		group.Go(func() (err error) {
			for id := next.Add(1); id <= int64(last) && err == nil; id = next.Add(1) {
				err = work(ctx, id)
			}
			return err
		})
	}
	check(group.Wait())
	return time.Since(began)
}

func (b *bench) callsAlone(senders int) func(context.Context, int) time.Duration {
	return func(ctx context.Context, documents int) time.Duration {
		defer b.target.require(documents)
		return inParallel(ctx, senders, documents, func(ctx context.Context, number int64) error { return b.target.send(ctx, number, b.payload) })
	}
}
