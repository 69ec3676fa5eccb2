package console

import (
	"slices"
	"strings"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/console/editor"
)

type documentPage struct {
	*client.Document
	Cause, Detail         string
	Remedies, LastResorts []offer
	Timeline              []client.HistoryEvent
	Buyer                 client.Buyer
	// Lines are those of a Turkish document, of which MoreLines are left out. Any other has Fields.
	Lines     []client.Line
	MoreLines int64
	Fields    *editor.Field
	Payload   string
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
		Moving: isMoving(d.Status) || d.Delivery != nil && !d.Delivery.Final,
	}
	page.Cause, page.Detail = v.causeOf(v.Series, d)
	for _, event := range history.History {
		page.Timeline = append(page.Timeline, v.inPlainWords(event))
	}
	if err := page.addContent(v); err != nil {
		return err
	}
	return v.render("document", page)
}

func isMoving(status client.Status) bool {
	return slices.Contains([]client.Status{client.Queued, client.Sending, client.Uncertain, client.Pending, client.Revoking}, status)
}

// maxLines bounds those on a document's page. The printable page has all.
const maxLines = 200

func (p *documentPage) addContent(v *visit) error {
	payload, err := v.payloadOf(p.Document)
	if payload == nil {
		return err
	}
	p.Payload = payload.Indented()
	buyers, err := v.buyersOf(*p.Document)
	if err != nil {
		return err
	}
	p.Buyer = buyers[p.Key]
	if v.Series.UBLTR != nil {
		// There are none before the recipient has been checked, or after a restore has lost what was sent.
		if list, err := v.api.Lines(v.ctx(), p.Series, p.Key); err == nil {
			p.Lines, p.MoreLines = list.Lines[:min(len(list.Lines), maxLines)], int64(max(0, len(list.Lines)-maxLines))
			return nil
		} else if !hasCode(err, client.CodeWrongStatus) && !hasCode(err, client.CodeNotFound) {
			return err
		}
	}
	formOf, err := v.formMaker(p.Document)
	if err != nil {
		return err
	}
	if fields := formOf(payload); fields.Count() <= maxFields {
		p.Fields = fields
	}
	return nil
}

func showPrintable(v *visit) error {
	d, err := v.document(v.query("key"))
	if err != nil {
		return err
	}
	page, err := v.api.HTML(v.ctx(), d.Series, d.Key)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Security-Policy", printablePolicy)
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = v.w.Write(page) // if the browser has gone, no one is left to tell
	return nil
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
