package main

import (
	"context"
	"errors"
	"strings"

	"github.com/gapless/gapless/client"
)

// actionOf returns the API's name for what a person does, such as "void" for "void with force".
func actionOf(deed string) string { return strings.Fields(deed)[0] }

// act does something to a document once, and has the answer checked.
func (w *world) act(d *document, deed string) error {
	action, before := actionOf(deed), d.status
	if action == "amend" {
		d.amendedAt = notYet
		d.withdrawn = ""
	}
	d.attested = d.attested || strings.HasSuffix(deed, "with force") && d.series.target.recordByUUID[d.uuid] != nil
	began := w.steps
	shown, err := w.request(d, deed)
	if action == "amend" {
		d.amendedAt = w.steps
	}
	w.log(d.key, "%s: %s", deed, outcomeOf(err))
	if before != "" && (err == nil || isRefusal(err)) {
		w.reached("action", string(before)+" × "+action)
	}
	if err == nil {
		w.checkAction(d, action, shown, began)
	}
	return err
}

func (w *world) request(d *document, deed string) (*client.Document, error) {
	const reason = "the simulation's"
	ctx, name := context.Background(), d.series.name
	switch deed {
	case "cancel":
		return w.api.Cancel(ctx, name, d.key, client.Cancellation{Reason: reason})
	case "amend":
		return w.api.Amend(ctx, name, d.key, client.Amendment{Payload: w.newPayload(d)})
	case "amend as stored":
		return w.api.Amend(ctx, name, d.key, client.Amendment{Payload: d.series.target.recordByUUID[d.uuid].Payload})
	case "retry":
		return w.api.Retry(ctx, name, d.key, reason)
	case "void", "void with force":
		return w.api.Void(ctx, name, d.key, client.Voiding{Reason: reason, Force: deed != "void"})
	case "release", "release with force":
		return w.api.Act(ctx, name, d.key, "release", client.Action{Reason: reason, Force: deed != "release"})
	case "confirm":
		return w.api.Confirm(ctx, name, d.key, reason)
	case "revoke":
		return w.api.Revoke(ctx, name, d.key, reason)
	case "erase":
		return w.api.Erase(ctx, name, d.key, reason)
	}
	panic("no such action: " + deed)
}

func outcomeOf(err error) string {
	if problem, answered := errors.AsType[*client.Problem](err); answered {
		return problem.Code + " (" + problem.Detail + ")"
	}
	if err != nil {
		return "no answer"
	}
	return "done"
}

// list returns a series' documents, with one status or with any, and has them checked.
func (w *world) list(s *series, status client.Status) []client.Document {
	began := w.steps
	page := get(w, func() (*client.DocumentPage, error) {
		return w.api.List(context.Background(), s.name, client.ListOptions{Status: status, Page: client.Page{Limit: client.MaxPageSize}})
	})
	for i := range page.Documents {
		w.checkDocument(&page.Documents[i], began)
	}
	return page.Documents
}
