package console

import (
	"slices"
	"strconv"
	"time"

	"github.com/gapless/gapless/client"
)

const (
	// stuckAfter is how long a document may be held up before a person is told.
	stuckAfter = 5 * time.Minute
	// perSeries bounds what one series adds to a section.
	perSeries = 20
)

// sectionKinds are the sections of the attention list, in order.
var sectionKinds = []string{"halted", "held", "stuck", "released", "undelivered", "letters"}

// attentionCounts counts what awaits a person's decision. Stuck documents take a search, and are left out.
func attentionCounts(o *client.Overview) map[string]int64 {
	counts := map[string]int64{"letters": o.DeadLetters}
	for _, s := range o.Series {
		if s.State == client.Halted {
			counts["halted"]++
		}
		counts["held"] += s.Counts[client.Held]
		counts["released"] += s.Released
		counts["undelivered"] += s.Undelivered
	}
	return counts
}

// AttentionCount is the figure beside the attention list's name.
func (v *visit) AttentionCount() (total int64) {
	for _, count := range attentionCounts(v.Overview) {
		total += count
	}
	return total
}

type section struct {
	Kind  string
	Total int64
	Items []attentionItem
	// More leads to what did not fit.
	More []anchor
}

type anchor struct {
	Words, Link string
	Current     bool
}

// attentionItem is one thing that needs a person. Detail is the API's or the target's own message.
type attentionItem struct {
	Title, Link, Series, Key string
	Cause, Detail            string
	Since                    time.Time
	Reconciliation           *client.Reconciliation
	Offers                   []offer
}

func showAttention(v *visit) error {
	totals := attentionCounts(v.Overview)
	var sections []*section
	for _, kind := range sectionKinds {
		sec := &section{Kind: kind, Total: totals[kind]}
		if err := v.fill(sec); err != nil {
			return err
		}
		if sec.Total = max(sec.Total, int64(len(sec.Items))); sec.Total > 0 {
			sections = append(sections, sec)
		}
	}
	return v.render("attention", sections)
}

func (v *visit) fill(sec *section) error {
	if sec.Kind == "letters" {
		return v.addLetters(sec)
	}
	for i := range v.Overview.Series {
		var err error
		switch s := &v.Overview.Series[i]; {
		case sec.Kind == "halted" && s.State == client.Halted:
			sec.Items = append(sec.Items, attentionItem{
				Title: s.Name, Link: seriesLink(s.Name, ""), Cause: v.SeriesCause(s), Detail: text(s.Reason), Reconciliation: s.Reconciliation, Offers: v.SeriesOffers(s),
			})
		case sec.Kind == "held" && s.Counts[client.Held] > 0:
			err = v.addDocuments(sec, s, s.Counts[client.Held])
		case sec.Kind == "undelivered" && s.Undelivered > 0:
			err = v.addDocuments(sec, s, s.Undelivered)
		case sec.Kind == "released" && s.Released > 0:
			err = v.addReleased(sec, s)
		case sec.Kind == "stuck":
			var stuck []client.Document
			stuck, err = v.stuckIn(s)
			for _, d := range stuck {
				sec.Items = append(sec.Items, v.itemOf(s, &d))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addDocuments adds those that the list of documents has under the section's name.
func (v *visit) addDocuments(sec *section, s *client.Series, total int64) error {
	if total > perSeries || len(sec.Items) >= pageSize {
		sec.More = append(sec.More, anchor{Words: v.Language.say("attention.all", total, s.Name), Link: seriesLink(s.Name, "/documents", "status", sec.Kind)})
	}
	if len(sec.Items) >= pageSize {
		return nil
	}
	options := listing(sec.Kind, client.Page{Limit: perSeries})
	page, err := v.api.List(v.ctx(), s.Name, options)
	if err != nil {
		return err
	}
	for _, d := range page.Documents {
		sec.Items = append(sec.Items, v.itemOf(s, &d))
	}
	return nil
}

func (v *visit) itemOf(s *client.Series, d *client.Document) attentionItem {
	c := attentionItem{Title: d.Number, Link: documentLink(s.Name, d.Key), Series: s.Name, Key: d.Key, Since: d.UpdatedAt}
	if d.Number == "" {
		c.Title, c.Key = d.Key, ""
	}
	c.Cause, c.Detail = v.causeOf(s, d)
	remedies, _ := actionsOn(d)
	c.Offers = v.offers(subject{series: s.Name, key: d.Key}, remedies...)
	return c
}

func (v *visit) addReleased(sec *section, s *client.Series) error {
	page, err := v.api.Released(v.ctx(), s.Name, client.Page{Limit: perSeries})
	if err != nil {
		return err
	}
	for _, number := range page.Numbers {
		found, err := v.api.Number(v.ctx(), s.Name, number)
		if err != nil {
			return err
		}
		sec.Items = append(sec.Items, attentionItem{
			Title: number, Link: numberLink(s.Name, number), Series: s.Name, Cause: v.Language.say("meaning.released"), Offers: v.numberOffers(s.Name, found),
		})
	}
	if page.Next != nil {
		sec.More = append(sec.More, anchor{Words: v.Language.say("attention.all", s.Released, s.Name), Link: seriesLink(s.Name, "")})
	}
	return nil
}

func (v *visit) addLetters(sec *section) error {
	if sec.Total == 0 {
		return nil
	}
	page, err := v.api.DeadLetters(v.ctx(), v.page())
	if err != nil {
		return err
	}
	for _, letter := range page.DeadLetters {
		id, cause := strconv.FormatInt(letter.ID, 10), "letter."+letter.Code
		if !v.Language.has(cause) {
			cause = "letter.other"
		}
		c := attentionItem{
			Title: letter.Queue + " #" + id, Series: text(letter.Series), Key: text(letter.Key), Cause: v.Language.say(cause), Detail: letter.Cause,
			Since: letter.ReceivedAt, Offers: v.offers(subject{letter: id}, "replay", "drop"),
		}
		if v.Can(client.ScopePayloads) {
			c.Offers = slices.Insert(c.Offers, 0, offer{Words: v.Language.say("attention.message"), Link: link(root+"letter", "letter", id)})
		}
		sec.Items = append(sec.Items, c)
	}
	if page.Next != nil {
		sec.More = append(sec.More, anchor{Words: v.Language.say("list.next"), Link: v.After(*page.Next) + "#letters"})
	}
	return nil
}

// stuckIn returns the first few documents of each status that something other than their turn has held up for long.
// In a series that is not active, its state says it all.
func (v *visit) stuckIn(s *client.Series) (stuck []client.Document, err error) {
	old := func(since *time.Time) bool { return since != nil && v.Overview.Now.Sub(*since) >= stuckAfter }
	for _, status := range []client.Status{client.Uncertain, client.Sending, client.Pending, client.Revoking, client.Queued} {
		suspect := status == client.Revoking || status == client.Queued && old(s.QueuedSince) || status != client.Queued && old(s.OpenSince)
		if s.State != client.Active || s.Counts[status] == 0 || !suspect {
			continue
		}
		page, err := v.api.List(v.ctx(), s.Name, client.ListOptions{Status: status, Page: client.Page{Limit: perSeries / 4}})
		if err != nil {
			return nil, err
		}
		for _, d := range page.Documents {
			// Every failed attempt renews UpdatedAt.
			failing := d.Error != nil && d.Attempts > 1 && old(&d.CreatedAt)
			if failing || d.BlockedBy != "" && old(&d.UpdatedAt) {
				stuck = append(stuck, d)
			}
		}
	}
	return stuck, nil
}

func text(optional *string) string {
	if optional == nil {
		return ""
	}
	return *optional
}
