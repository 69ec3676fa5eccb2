package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"time"
)

// signIn does so as a browser would, and returns a function that times a page. A form makes it a POST.
func (c cluster) signIn(ctx context.Context) func(path string, form url.Values) time.Duration {
	browser := &http.Client{Jar: must(cookiejar.New(nil))}
	load := func(path string, form url.Values) time.Duration {
		method := http.MethodGet
		if form != nil {
			method = http.MethodPost
		}
		request := must(http.NewRequestWithContext(ctx, method, c.URL+path, strings.NewReader(form.Encode())))
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		began := time.Now()
		response, err := browser.Do(request)
		check(err)
		defer response.Body.Close()
		must(io.Copy(io.Discard, response.Body))
		if response.StatusCode != http.StatusOK || strings.HasSuffix(response.Request.URL.Path, "sign-in") {
			check(fmt.Errorf("%s: %s at %s", path, response.Status, response.Request.URL.Path))
		}
		return time.Since(began)
	}
	load("/console/sign-in", url.Values{"token": {adminToken}})
	return load
}

// consolePages times each page of the series "past". The slowest load is often the first.
func (c cluster) consolePages(ctx context.Context, database string, documents int) {
	load := c.signIn(ctx)
	const past = "/console/series/past"
	middle := fmt.Sprint(documents / 2)
	rows := [][]any{{"median", "slowest"}}
	for _, page := range []struct {
		name, path string
		form       url.Values
	}{
		{"overview", "/", nil},
		{"attention", "/console/attention", nil},
		{"map of all", past, nil},
		{"map of 10,000", past + fmt.Sprintf("?from=1&to=%d", min(documents, 10_000)), nil},
		{"documents", past + "/documents", nil},
		{"issued documents", past + "/documents?status=issued", nil},
		{"voided documents", past + "/documents?status=voided", nil},
		{"document", past + "/document?key=0-7", nil},
		{"number", past + "/number?number=" + middle, nil},
		{"search", "/console/search", url.Values{"text": {middle}}},
		{"audit, before it is run", past + "/audit", nil},
		{"exports", past + "/exports", nil},
		{"resources", "/console/resources", nil},
	} {
		times := make([]time.Duration, 9)
		for i := range times {
			times[i] = load(page.path, page.form)
		}
		rows = append(rows, []any{page.name, quantile(times, 0.5), slices.Max(times)})
	}
	printTable("The console, with 1,000,000 documents in "+database, rows...)
}
