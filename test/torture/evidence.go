package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/test/torture/judge"
)

// gather reads the API's JSON into the judge's own types.
func (t *torture) gather(ctx context.Context) (judge.Evidence, error) {
	e := judge.Evidence{Began: t.began, Events: t.sink.snapshot(), LossyFailovers: int(t.tally[laggingPromoted].Load())}
	for _, o := range t.producers.all() {
		e.Orders = append(e.Orders, o.outcome())
	}
	for _, name := range t.series.names {
		var s judge.Series
		err := t.read(ctx, name, &s)
		if err == nil {
			err = t.read(ctx, name+"/audit", &s.Audit)
		}
		if err == nil {
			s.Documents, err = readPages[judge.Document](ctx, t, name+"/documents")
		}
		if err == nil {
			s.Register, err = readPages[judge.Entry](ctx, t, name+"/register")
		}
		if err != nil {
			return e, err
		}
		e.Series = append(e.Series, s)
	}
	for _, r := range t.target.Ledger() {
		e.Ledger = append(e.Ledger, judge.Record{
			UUID: r.UUID, Number: r.Number, Status: r.Status, IssueDate: r.IssueDate, ContentHash: r.ContentHash, Key: r.Field("key"),
		})
	}
	e.Ended = time.Now()
	return e, nil
}

func readPages[T any](ctx context.Context, t *torture, path string) (all []T, err error) {
	for query := "?limit=1000"; ; {
		var page struct {
			Documents, Entries []T
			Next               string
		}
		if err := t.read(ctx, path+query, &page); err != nil {
			return nil, err
		}
		if all = append(append(all, page.Documents...), page.Entries...); page.Next == "" {
			return all, nil
		}
		query = "?limit=1000&after=" + url.QueryEscape(page.Next)
	}
}

func (t *torture) read(ctx context.Context, path string, into any) error {
	turn := 0
	return await(ctx, path+" is read", func() error {
		turn++
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+t.nodes[turn%nodeCount].address+"/v1/series/"+path, nil)
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+testenv.Token)
		response, err := (&http.Client{Timeout: patience}).Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("the node answered %s", response.Status)
		}
		return json.NewDecoder(response.Body).Decode(into)
	})
}
