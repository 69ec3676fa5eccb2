package engine

import (
	"cmp"
	"errors"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/ubltr"
)

// arrival is a submission after every check that needs no transaction.
type arrival struct {
	submitted document.Submission
	document.Content
	// malformed ends a submission. unfit is the verdict of the settings in checkedBy, which a repeat need not pass.
	malformed, unfit error
	checkedBy        *series.Rules
	turkish          *ubltr.Document
}

// largePayload is where checking one starts to take milliseconds.
const largePayload = 16 << 10

// examine runs outside the lock, on few submissions at once: each takes many times its size. Large ones have a line
// of their own, so that an ordinary one never waits behind them.
func (e *Engine) examine(rules *series.Rules, submission document.Submission) arrival {
	line := e.examining
	if len(submission.Payload) > largePayload {
		line = e.examiningLarge
	}
	line <- struct{}{}
	defer func() { <-line }()
	a := arrival{submitted: submission, checkedBy: rules}
	if submission.Payload, a.malformed = e.openFields(rules, submission.Payload); a.malformed == nil {
		a.Content, a.malformed = e.identifier.Identify(rules.Name, submission)
	}
	if a.malformed != nil {
		return a
	}
	a.SearchTokens = e.searchTokens(rules, a.Payload)
	if a.unfit = rules.CheckPayload(a.Payload); a.unfit != nil || !rules.Turkish() {
		return a
	}
	if a.turkish, a.unfit = ubltr.Parse(rules.UBLTR, a.Payload); a.unfit != nil {
		return a
	}
	// A node that does not know the target leaves the document to one that does.
	if d := e.dispatchers[rules.Target]; d == nil || d.integrator != nil && a.turkish.NeedsRegistration() {
		a.Request.Kind, a.Summary = series.Undecided, document.Summarise(a.turkish)
	} else {
		a.Request.Kind, a.Form, a.unfit = document.Freeze(a.turkish, a.UUID, nil)
	}
	return a
}

// openFields opens the personal fields that the producer has sealed.
func (e *Engine) openFields(rules *series.Rules, payload []byte) ([]byte, error) {
	if rules.Personal == nil || e.identifier.CheckShape(payload) != nil {
		return payload, nil //nolint:nilerr // Identify reports the shape
	}
	opened, err := rules.Personal.Open(payload, func(place, sealed string) ([]byte, error) {
		value, err := e.openField(sealed)
		if err != nil {
			return nil, fault.New(fault.Invalid, "payload%s is sealed, but %v", place, err)
		}
		return value, nil
	})
	if _, refused := errors.AsType[*fault.Error](err); err != nil && !refused {
		return payload, nil // broken JSON, which the next check describes
	}
	return opened, err
}

// checkPlace refuses new content that could never get a number.
func (a *arrival) checkPlace(allocator *series.Allocator, today string) (err error) {
	request, kinds := a.Request, []ubltr.Kind{a.Request.Kind}
	if a.turkish != nil {
		if err, kinds = a.turkish.CheckDate(cmp.Or(request.Date, today)), a.turkish.Kinds(); err != nil {
			return err
		}
	}
	for _, request.Kind = range kinds {
		_, obstacle := allocator.Offer(request)
		if obstacle == nil || !obstacle.Final {
			return nil
		}
		err = cmp.Or(err, fault.New(fault.Invalid, "%s", obstacle.Message))
	}
	return err
}
