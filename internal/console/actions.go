package console

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/gapless/gapless/client"
)

// action is something that a person does, always through a form that says what will happen.
type action struct {
	// Irreversible actions need a reason, and Unexplained ones have nowhere to keep one.
	Irreversible, Unexplained bool
	run                       func(*visit, *actionForm) error
}

var actions = map[string]action{
	"amend":         {}, // it has pages of its own
	"retry":         {run: onDocument("retry", false)},
	"cancel":        {run: cancel},
	"void":          {Irreversible: true, run: onDocument("void", false)},
	"force-void":    {Irreversible: true, run: onDocument("void", true)},
	"release":       {Irreversible: true, run: onDocument("release", false)},
	"force-release": {Irreversible: true, run: onDocument("release", true)},
	"confirm":       {Irreversible: true, run: onDocument("confirm", false)},
	"revoke":        {Irreversible: true, run: onDocument("revoke", false)},
	"erase":         {Irreversible: true, run: onDocument("erase", false)},
	"acknowledge":   {Irreversible: true, run: onDocument("acknowledge", false)},
	"void-number": {Irreversible: true, run: func(v *visit, f *actionForm) error {
		return errorOf(v.api.VoidNumber(v.ctx(), f.series, f.number, f.Reason))
	}},
	"retry-all": {run: func(v *visit, f *actionForm) error { return errorOf(v.api.RetryAll(v.ctx(), f.series, f.Reason)) }},
	"pause":     {run: func(v *visit, f *actionForm) error { return errorOf(v.api.Pause(v.ctx(), f.series, f.Reason)) }},
	"resume":    {Unexplained: true, run: resume},
	"acknowledge-problems": {Irreversible: true, run: func(v *visit, f *actionForm) error {
		return errorOf(v.api.AcknowledgeProblems(v.ctx(), f.series, f.Reason))
	}},
	"reconcile": {Irreversible: true, run: reconcile},
	"replay":    {Unexplained: true, run: func(v *visit, f *actionForm) error { return errorOf(v.api.ReplayDeadLetter(v.ctx(), f.letterID())) }},
	"drop":      {Irreversible: true, run: drop},
}

func errorOf[T any](_ T, err error) error { return err }

func onDocument(name string, force bool) func(*visit, *actionForm) error {
	return func(v *visit, f *actionForm) error {
		return errorOf(v.api.Act(v.ctx(), f.series, f.key, name, client.Action{Reason: f.Reason, Force: force, Version: f.Version}))
	}
}

func cancel(v *visit, f *actionForm) error {
	d, err := v.api.Cancel(v.ctx(), f.series, f.key, client.Cancellation{Reason: f.Reason, Version: f.Version})
	if err == nil && d.Status != client.Cancelled {
		f.outcome = "cancel-kept"
	}
	return err
}

func resume(v *visit, f *actionForm) error {
	s, err := v.api.Resume(v.ctx(), f.series)
	if err == nil && s.State == client.Halted {
		f.outcome = "resume-halted"
	}
	return err
}

func reconcile(v *visit, f *actionForm) error {
	request := client.ReconcileRequest{Since: f.Date, IgnoreFutureDates: f.IgnoreFutureDates}
	if f.NoneBeyond {
		request.LastNumbers = []string{}
	}
	for line := range strings.Lines(f.LastNumbers) {
		if number := strings.TrimSpace(line); number != "" {
			request.LastNumbers = append(request.LastNumbers, number)
		}
	}
	if f.Window != "" {
		var err error
		if request.Window, err = strconv.Atoi(f.Window); err != nil {
			return refusal{http.StatusUnprocessableEntity, client.CodeInvalid}
		}
	}
	return v.logReason(f, errorOf(v.api.Reconcile(v.ctx(), f.series, request)))
}

func drop(v *visit, f *actionForm) error {
	return v.logReason(f, errorOf(v.api.DropDeadLetter(v.ctx(), f.letterID())))
}

// logReason keeps the reason for an action whose route takes none, unless the action failed.
func (v *visit) logReason(f *actionForm, err error) error {
	if err == nil {
		v.log.Warn("action in the console", "action", f.Name, "series", f.series, "letter", f.letter, "actor", v.Rights.Name, "reason", f.Reason)
	}
	return err
}
