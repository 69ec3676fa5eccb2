package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gapless/gapless/client"
)

// The series that have a part of their own.
const (
	plain   = "plain"
	reuse   = "reuse"
	ordered = "ordered"
	// dated has documents that ask for their dates, so that a run of minutes spans months.
	dated = "dated"
	// sick is of an issuer whose sends all fail, until the final drain.
	sick = "sick"
)

const sharedTarget = "remote"

// roster is the series of a run. Each is named as its issuer.
type roster struct {
	names []string
	// shops are the small series among them, of which a platform has many.
	shops    []string
	settings map[string]client.Settings
}

func newRoster(count int) roster {
	r := roster{settings: map[string]client.Settings{}}
	r.add(plain, client.Settings{Target: sharedTarget})
	r.add(reuse, client.Settings{Target: sharedTarget, OnReject: "reuse"})
	r.add(ordered, client.Settings{Target: sharedTarget, Ordered: true})
	r.add(dated, client.Settings{Target: sharedTarget, OnReject: "reuse", BackdateDays: 3660})
	r.add(sick, client.Settings{Target: sharedTarget})
	for i := 1; len(r.names) < count; i++ {
		name := fmt.Sprint("shop", i)
		settings := client.Settings{Target: sharedTarget}
		if i%5 == 0 {
			settings.Target = name
		}
		if i%3 == 0 {
			settings.OnReject = "reuse"
		}
		r.add(name, settings)
		r.shops = append(r.shops, name)
	}
	return r
}

// add puts the name into the numbers, so that one ledger can hold every issuer's.
func (r *roster) add(name string, settings client.Settings) {
	settings.Issuer = name
	settings.Format = name + "-{n}"
	r.names = append(r.names, name)
	r.settings[name] = settings
}

func (r *roster) healthy() []string {
	return slices.DeleteFunc(slices.Clone(r.names), func(name string) bool { return name == sick })
}

// targets are the lines of the configuration for all of them, at one URL.
func (r *roster) targets(url string) string {
	const line = "  %s: {url: %q, timeout: %s, settle: %s, concurrency: 32, poll: 250ms, retry: {min: 100ms, max: 2s, attempts: 4}}\n"
	var lines strings.Builder
	fmt.Fprintf(&lines, line, sharedTarget, url, timeout, settle)
	for _, name := range r.shops {
		if r.settings[name].Target == name {
			fmt.Fprintf(&lines, line, name, url, timeout, settle)
		}
	}
	return lines.String()
}

// createSeries uses the API. Series in the configuration would be written again at each of the many restarts.
func (t *torture) createSeries(ctx context.Context) error {
	return t.toEachSeries(ctx, "every series is created", func(name string) error {
		_, err := t.anyNode().PutSeries(ctx, name, t.series.settings[name])
		return err
	})
}
