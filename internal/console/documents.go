package console

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gapless/gapless/client"
)

var statuses = []client.Status{
	client.Queued, client.Sending, client.Uncertain, client.Pending, client.Held, client.Issued,
	client.Revoking, client.Revoked, client.Voided, client.Cancelled, client.Failed,
}

// undeliveredFilter stands beside the statuses in the list of documents.
const undeliveredFilter = "undelivered"

func listing(filter string, page client.Page) client.ListOptions {
	if filter == undeliveredFilter {
		return client.ListOptions{Page: page, Undelivered: true}
	}
	return client.ListOptions{Page: page, Status: client.Status(filter)}
}

type documentsPage struct {
	*client.DocumentPage
	Filters []filter
}

type filter struct {
	anchor
	Count int64
}

func showDocuments(v *visit) error {
	chosen := v.query("status")
	list, err := v.api.List(v.ctx(), v.Series.Name, listing(chosen, v.page()))
	if err != nil {
		return err
	}
	page := documentsPage{DocumentPage: list}
	add := func(name, words string, count int64) {
		if count > 0 || name == chosen {
			page.Filters = append(page.Filters, filter{anchor{words, seriesLink(v.Series.Name, "/documents", "status", name), name == chosen}, count})
		}
	}
	var total int64
	for _, count := range v.Series.Counts {
		total += count
	}
	add("", v.Language.say("list.all"), total)
	for _, status := range statuses {
		add(string(status), v.Language.word("status", status), v.Series.Counts[status])
	}
	add(undeliveredFilter, v.Language.say("section.undelivered"), v.Series.Undelivered)
	return v.render("documents", page)
}

type documentPage struct {
	*client.Document
	Cause, Detail         string
	Remedies, LastResorts []offer
	Timeline              []client.HistoryEvent
	Payload               string
	// Moving means that the page is worth refreshing.
	Moving bool
}

func (v *visit) document(key string) (*client.Document, error) {
	if key == "" {
		return nil, errNoPage
	}
	return v.api.Get(v.ctx(), v.Series.Name, key, 0)
}

func showDocument(v *visit) error {
	d, err := v.document(v.query("key"))
	if err != nil {
		return err
	}
	history, err := v.api.History(v.ctx(), d.Series, d.Key)
	if err != nil {
		return err
	}
	about := subject{series: d.Series, key: d.Key}
	remedies, lastResorts := actionsOn(d)
	page := documentPage{
		Document: d, Remedies: v.offers(about, remedies...), LastResorts: v.offers(about, lastResorts...),
		Moving: slices.Contains([]client.Status{client.Queued, client.Sending, client.Uncertain, client.Pending, client.Revoking}, d.Status) || d.Delivery != nil && !d.Delivery.Final,
	}
	page.Cause, page.Detail = v.causeOf(v.Series, d)
	for _, event := range history.History {
		page.Timeline = append(page.Timeline, v.inPlainWords(event))
	}
	if page.Payload, err = v.payloadOf(d); err != nil {
		return err
	}
	return v.render("document", page)
}

func (v *visit) inPlainWords(event client.HistoryEvent) client.HistoryEvent {
	if stage, code, _ := strings.Cut(event.Outcome, " "); event.Event == "delivery" {
		if stage == "failed" {
			event.Status = client.Failed // it only colours the event
		}
		event.Outcome = strings.TrimSuffix(v.Language.word("stage", stage)+" · "+code, " · ")
	} else {
		event.Outcome = v.Language.word("outcome", event.Outcome)
	}
	return event
}

// payloadOf returns it indented, with every number as it was written. It is empty if there is none to see.
func (v *visit) payloadOf(d *client.Document) (string, error) {
	if d.Erased || !v.Can(client.ScopePayloads) {
		return "", nil
	}
	payload, err := v.api.Payload(v.ctx(), d.Series, d.Key)
	if hasCode(err, client.CodeErased) || hasCode(err, client.CodeNotFound) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	indented := jsontext.Value(payload)
	err = indented.Indent(jsontext.WithIndent("  "))
	return string(indented), err
}

type numberPage struct {
	*client.Number
	Offers []offer
}

// showNumber leads on to the document that has the number, unless the register has more to say about the number itself.
func showNumber(v *visit) error {
	if v.query("number") == "" {
		return errNoPage
	}
	number, err := v.api.Number(v.ctx(), v.Series.Name, v.query("number"))
	if err != nil {
		return err
	}
	if d := number.Document; d != nil && !slices.ContainsFunc(number.Entries, func(e client.Entry) bool { return e.Key != d.Key }) {
		return v.redirect(documentLink(d.Series, d.Key))
	}
	return v.render("number", numberPage{Number: number, Offers: v.numberOffers(v.Series.Name, number)})
}
