package console

import (
	"slices"
	"strings"

	"github.com/gapless/gapless/client"
)

type searchPage struct {
	// Field is empty in a search by number or key.
	Text, Field string
	Fields      []string
	Documents   []client.Document
	// Numbers are those that no document has.
	Numbers []foundNumber
	// More are the series that have further matches.
	More []continuation
}

type foundNumber struct{ Series, Number, Fate string }

type continuation struct{ Series, After string }

func (v *visit) newSearch() *searchPage {
	page := &searchPage{Text: strings.TrimSpace(v.field("text")), Field: v.field("field")}
	if v.Can(client.ScopePayloads) {
		for _, s := range v.Overview.Series {
			page.Fields = append(page.Fields, s.Searchable...)
		}
	}
	slices.Sort(page.Fields)
	page.Fields = slices.Compact(page.Fields)
	return page
}

func showSearch(v *visit) error { return v.render("search", v.newSearch()) }

// search is a POST, so that personal data stays out of addresses, and so out of histories and proxies' logs.
func search(v *visit) error {
	if err := v.readForm(smallForm); err != nil {
		return err
	}
	page := v.newSearch()
	for _, s := range v.Overview.Series {
		var err error
		switch {
		case s.Format == "": // its settings cannot be read
		case page.Text == "" || v.field("series") != "" && v.field("series") != s.Name:
		case page.Field == "":
			err = page.findByName(v, s.Name)
		case slices.Contains(s.Searchable, page.Field):
			err = page.findByField(v, s.Name)
		}
		if err != nil {
			v.refuse(err)
			return v.render("search", page)
		}
	}
	if page.Field == "" && len(page.Documents) == 1 && len(page.Numbers) == 0 {
		return v.redirect(documentLink(page.Documents[0].Series, page.Documents[0].Key))
	}
	return v.render("search", page)
}

func (p *searchPage) findByName(v *visit, series string) error {
	// Unlike Get, this shows a damaged document. A text that cannot be a key is invalid.
	byKey, err := v.api.GetMany(v.ctx(), series, []string{p.Text}, 0)
	if err != nil && !hasCode(err, client.CodeInvalid) {
		return err
	}
	p.Documents = append(p.Documents, byKey...)
	switch number, err := v.api.Number(v.ctx(), series, p.Text); {
	case hasCode(err, client.CodeNotFound):
	case err != nil:
		return err
	case number.Document == nil:
		p.Numbers = append(p.Numbers, foundNumber{series, number.Number, number.Fate})
	case number.Document.Key != p.Text:
		p.Documents = append(p.Documents, *number.Document)
	}
	return nil
}

func (p *searchPage) findByField(v *visit, series string) error {
	found, err := v.api.Search(v.ctx(), series, p.Field, p.Text, client.Page{Limit: pageSize, After: v.field("after")})
	if err != nil {
		return err
	}
	if p.Documents = append(p.Documents, found.Documents...); found.Next != nil {
		p.More = append(p.More, continuation{series, *found.Next})
	}
	return nil
}
