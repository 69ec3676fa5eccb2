package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// target accepts at once, and does as little as it can, since it shares the machine with what is measured.
type target struct {
	*httptest.Server
	client *http.Client

	mu       sync.Mutex
	received map[string]int
}

func startTarget() *target {
	t := &target{client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: workers}}}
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
	}
	number := member(body, "number")
	t.mu.Lock()
	t.received[number]++
	t.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, `{"uuid":"`+member(body, "uuid")+`","number":"`+number+`","status":"accepted"}`)
}

func member(body []byte, name string) string {
	_, rest, _ := bytes.Cut(body, []byte(`"`+name+`":"`))
	value, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(value)
}

func (t *target) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.received = map[string]int{}
}

func (t *target) count() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.received)
}

// check demands exactly 1 to last, each sent once, so that no figure comes from work left undone.
func (t *target) check(last int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for number := 1; number <= last; number++ {
		if times := t.received[strconv.Itoa(number)]; times != 1 {
			return fmt.Errorf("the target got number %d %d times", number, times)
		}
	}
	if len(t.received) != last {
		return fmt.Errorf("the target got %d numbers, not %d", len(t.received), last)
	}
	return nil
}

// send is the call that every contender but gapless makes.
func (t *target) send(ctx context.Context, number int64, payload []byte) error {
	body := fmt.Appendf(nil, `{"number":"%d","uuid":"00000000-0000-4000-8000-%012d","payload":%s}`, number, number, payload)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.URL+"/documents", bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := t.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

const workers = 64

// inParallel has the workers call work with 1 to last, and returns how long that took.
func inParallel(ctx context.Context, last int, work func(context.Context, int64) error) (time.Duration, error) {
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
	err := group.Wait()
	return time.Since(began), err
}

func (b *bench) callsAlone(ctx context.Context, documents int) (time.Duration, error) {
	return inParallel(ctx, documents, func(ctx context.Context, number int64) error { return b.target.send(ctx, number, b.payload) })
}
