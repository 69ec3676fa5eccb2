package console

import (
	"strings"

	"github.com/gapless/gapless/client"
)

type searchPage struct {
	Text string
	*client.Found
	Table *documentTable
	Fates []foundNumber
}

type foundNumber struct {
	client.SeriesNumber
	Fate string
}

// search leads straight to a document that is the only match. The list of one is never in the history, so Back leads to the form.
func search(v *visit) error {
	if err := v.readForm(smallForm); err != nil {
		return err
	}
	found, err := v.api.Find(v.ctx(), v.field("text"), client.Page{Limit: 2})
	if err == nil && len(found.Documents) == 1 && len(found.Numbers) == 0 && found.Next == nil && !found.Indexing {
		return v.redirect(documentLink(found.Documents[0].Series, found.Documents[0].Key))
	}
	return v.redirectSealed()
}

func showSearch(v *visit) error {
	page := &searchPage{Text: strings.TrimSpace(v.unseal().Get("text"))}
	if page.Text != "" {
		if err := page.find(v); err != nil {
			page.Found = nil
			v.refuse(err)
		}
	}
	return v.render("search", page)
}

func (p *searchPage) find(v *visit) (err error) {
	if p.Found, err = v.api.Find(v.ctx(), p.Text, v.page()); err != nil {
		return err
	}
	for _, found := range p.Numbers {
		number, err := v.api.Number(v.ctx(), found.Series, found.Number)
		if err != nil {
			return err
		}
		p.Fates = append(p.Fates, foundNumber{found, number.Fate})
	}
	p.Table, err = v.tableOf(p.Documents)
	return err
}
