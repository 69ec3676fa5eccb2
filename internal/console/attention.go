package console

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/gapless/gapless/client"
)

// AttentionCount is the figure beside the attention list's name.
func (v *visit) AttentionCount() (total int64) {
	if v.attention == nil {
		return 0
	}
	for _, item := range v.attention.Items {
		total += 1 + item.More
	}
	return total
}

// sectionLength bounds the items shown with one code.
const sectionLength = 200

// section is the items of the API's attention list that have one code.
type section struct {
	Kind  string
	Total int64
	Items []attentionItem
	// More leads to what did not fit.
	More []anchor
	selection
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
	// Choice is the value of its checkbox, if it has one.
	Choice string
}

func showAttention(v *visit) error {
	if err := v.loadAttention(); err != nil {
		return err
	}
	known := map[string]*client.Series{}
	var sections []*section
	for _, item := range v.attention.Items {
		if len(sections) == 0 || sections[len(sections)-1].Kind != item.Code {
			sections = append(sections, &section{Kind: item.Code})
		}
		sec := sections[len(sections)-1]
		sec.Total += 1 + item.More
		if len(sec.Items) == sectionLength {
			continue
		}
		if known[item.Series] == nil {
			known[item.Series] = v.seriesOf(item)
		}
		shown := v.describe(item, known[item.Series])
		if item.Document != nil {
			shown.Choice = sec.offer(v, item.Document)
		}
		sec.Items = append(sec.Items, shown)
		if item.More > 0 && item.DeadLetter == nil {
			sec.More = append(sec.More, anchor{Words: v.Language.say("attention.more", item.More, item.Series), Link: restLink(item)})
		}
	}
	for _, sec := range sections {
		if len(sec.Items) == sectionLength && sec.Total > sectionLength {
			sec.More = append(sec.More, anchor{Words: v.Language.say("attention.first", sectionLength), Link: root + "series"})
		}
	}
	return v.render("attention", sections)
}

func restLink(item client.AttentionItem) string {
	if slices.Contains([]string{client.AttentionHeld, client.AttentionUndelivered, client.AttentionFailed}, item.Code) {
		return seriesLink(item.Series, "/documents", "status", item.Code)
	}
	return seriesLink(item.Series, "")
}

func (v *visit) describe(item client.AttentionItem, s *client.Series) attentionItem {
	shown := attentionItem{Series: item.Series, Key: item.Key, Detail: item.Message, Since: item.Since}
	about := subject{series: item.Series}
	switch {
	case item.DeadLetter != nil:
		v.describeLetter(&shown, item.DeadLetter)
	case item.Document != nil:
		about.key = item.Key
		shown.Title, shown.Link = cmp.Or(item.Number, item.Key), documentLink(item.Series, item.Key)
		if item.Number == "" {
			shown.Key = ""
		}
		shown.Cause, shown.Detail = v.causeOf(s, item.Document)
		remedies, _ := actionsOn(item.Document)
		shown.Offers = v.offers(about, remedies...)
	case item.Number != "":
		about.number = item.Number
		shown.Title, shown.Link = item.Number, numberLink(item.Series, item.Number)
		shown.Cause, shown.Detail = v.Language.say("meaning.released"), ""
		shown.Offers = v.numberOffers(item.Series, &client.Number{Number: item.Number, Actions: item.Actions})
	case item.Series != "":
		v.describeSeries(&shown, s, item)
	default:
		shown.Title = cmp.Or(item.Target, item.Sink, v.Language.say("section."+item.Code))
		shown.Cause = v.Language.say("advice." + item.Code)
	}
	return shown
}

// seriesOf returns an empty one for an item whose series does not exist, as a dead letter's may not.
func (v *visit) seriesOf(item client.AttentionItem) *client.Series {
	if item.Series != "" {
		if s, err := v.seriesNamed(item.Series); err == nil {
			return s
		}
	}
	return &client.Series{Name: item.Series}
}

func (v *visit) describeSeries(shown *attentionItem, s *client.Series, item client.AttentionItem) {
	shown.Title, shown.Link, shown.Series = s.Name, seriesLink(s.Name, ""), ""
	if s.State == client.Halted && (item.Code == client.AttentionHalted || item.Code == client.AttentionReconcileStopped) {
		shown.Cause = v.SeriesCause(s)
		shown.Reconciliation = s.Reconciliation
	} else {
		shown.Cause = v.Language.say("advice." + item.Code)
	}
	for _, name := range item.Actions.List() {
		if name == "acknowledge" {
			name = "acknowledge-problems"
		}
		if _, known := actions[name]; known {
			shown.Offers = append(shown.Offers, v.offers(subject{series: s.Name}, name)...)
		}
	}
}

func (v *visit) describeLetter(shown *attentionItem, letter *client.DeadLetter) {
	id, cause := strconv.FormatInt(letter.ID, 10), "letter."+letter.Code
	if !v.Language.has(cause) {
		cause = "letter.other"
	}
	shown.Title, shown.Cause = letter.Queue+" #"+id, v.Language.say(cause)
	shown.Offers = v.offers(subject{letter: id}, "replay", "drop")
	if v.Can(client.ScopePayloads) {
		shown.Offers = slices.Insert(shown.Offers, 0, offer{Words: v.Language.say("attention.message"), Link: link(root+"letter", "letter", id)})
	}
}

func text(optional *string) string {
	if optional == nil {
		return ""
	}
	return *optional
}
