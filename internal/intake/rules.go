package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/format"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/worker"
	"github.com/gapless/gapless/internal/xmlrules"
)

// RuleSets apply the authorities' own rules, by the names in a node's configuration.
type RuleSets struct {
	byName atomic.Pointer[map[string]*xmlrules.Set]
	now    func() time.Time
	// A check takes a token of its series, and then one of all. A series has few, so that it cannot hold up another.
	ofSeries sync.Map
	all      worker.Tokens
}

// NewRuleSets takes the node's clock.
func NewRuleSets(byName map[string]*xmlrules.Set, now func() time.Time) *RuleSets {
	s := &RuleSets{now: now, all: worker.NewTokens(16 * checksOfSeries())}
	s.Replace(byName)
	return s
}

// Replace takes those of a reloaded file. Checks under way go on with the old ones.
func (s *RuleSets) Replace(byName map[string]*xmlrules.Set) { s.byName.Store(&byName) }

func (s *RuleSets) get(name string) *xmlrules.Set { return (*s.byName.Load())[name] }

func checksOfSeries() int { return (runtime.GOMAXPROCS(0) + 1) / 2 }

// Has reports whether there is a set of that name.
func (s *RuleSets) Has(name string) bool { return s.get(name) != nil }

// Verdict is that of the rules on one document.
type Verdict struct {
	Warnings []document.Warning
	// Refusal may quote the document, and PlainRefusal does not.
	Refusal, PlainRefusal error
}

func refusal(err error) Verdict { return Verdict{Refusal: err, PlainRefusal: err} }

// Apply checks frozen content as it would be stamped today.
func (s *RuleSets) Apply(ctx context.Context, rules *series.Rules, request series.NumberRequest, frozen []byte) Verdict {
	file, isFile := format.FileOf(rules)
	prefixes := rules.PrefixesOf(request.Kind)
	if rules.RuleSet == "" || !isFile || len(prefixes) == 0 {
		return Verdict{} // a kind without prefixes is refused for that
	}
	set := s.get(rules.RuleSet)
	if set == nil {
		return refusal(fault.New(fault.Unavailable, "series %s has the rules %s, which are not in this node's configuration", rules.Name, rules.RuleSet))
	}
	stored, _ := s.ofSeries.LoadOrStore(rules.Name, worker.NewTokens(checksOfSeries()))
	own, _ := stored.(worker.Tokens)
	for _, tokens := range []worker.Tokens{own, s.all} {
		select {
		case <-tokens:
			defer tokens.Put(1) // both are held until the check ends
		case <-ctx.Done():
			return refusal(errGone)
		}
	}
	now := rules.In(s.now())
	date := cmp.Or(request.Date, rules.Today(now))
	xml, _, err := file.Stamp(frozen, rules.Slot(prefixes[0], 1, date).Number, date, rules.IssueTime(now))
	var findings []xmlrules.Finding
	if err == nil {
		findings, err = set.Check(ctx, xml, xmlrules.Options{Now: now, Parameters: file.RuleParameters(xml)})
	}
	switch {
	case ctx.Err() != nil && !errors.Is(err, xmlrules.ErrDeadline):
		return refusal(errGone)
	case err != nil:
		return refusal(fault.New(fault.Invalid, "the rules %s could not check the document: %v", rules.RuleSet, err))
	}
	return verdictOf(rules.RuleSet, findings)
}

func verdictOf(name string, findings []xmlrules.Finding) (verdict Verdict) {
	const maxNamed = 10
	var quoting, plain []string
	for _, f := range findings {
		if f.Warning {
			verdict.Warnings = append(verdict.Warnings, document.Warning{Code: document.RuleWarning, Message: f.Rule + " at " + f.Place + ": " + f.PlainWords})
		} else if len(plain) < maxNamed {
			quoting, plain = append(quoting, f.Rule+" at "+f.Place+": "+f.Words), append(plain, f.Rule+" at "+f.Place+": "+f.PlainWords)
		}
	}
	if !slices.ContainsFunc(findings, xmlrules.IsFailure) {
		return verdict
	}
	more := ""
	if unnamed := len(findings) - len(verdict.Warnings) - len(plain); unnamed > 0 {
		more = fmt.Sprintf(" | and %d more", unnamed)
	}
	verdict.Refusal = fault.New(fault.Invalid, "the document breaks the rules %s: %s%s", name, strings.Join(quoting, " | "), more)
	verdict.PlainRefusal = fault.New(fault.Invalid, "the document breaks the rules %s: %s%s", name, strings.Join(plain, " | "), more)
	return verdict
}
