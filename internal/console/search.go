package console

import (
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
	// Next leads to further series that have any.
	Next *string
}

type foundNumber struct{ Series, Number, Fate string }

type continuation struct{ Series, After string }

// searchedSeries is how many series one page of results is from.
const searchedSeries = 20

func showSearch(v *visit) error {
	page := &searchPage{}
	if _, err := page.findSeries(v); err != nil {
		return err
	}
	return v.render("search", page)
}

// search is a POST, so that personal data stays out of addresses, and so out of histories and proxies' logs.
func search(v *visit) error {
	if err := v.readForm(smallForm); err != nil {
		return err
	}
	page := &searchPage{Text: strings.TrimSpace(v.field("text")), Field: v.field("field")}
	find := page.findByField
	if page.Field == "" {
		find = page.findByName
	}
	names, err := page.findSeries(v)
	for i := 0; err == nil && i < len(names); i++ {
		err = find(v, names[i])
	}
	if err != nil {
		v.refuse(err)
	} else if page.Field == "" && len(page.Documents) == 1 && len(page.Numbers) == 0 && page.Next == nil {
		return v.redirect(documentLink(page.Documents[0].Series, page.Documents[0].Key))
	}
	return v.render("search", page)
}

func (p *searchPage) findSeries(v *visit) ([]string, error) {
	found, err := v.api.SearchSeries(v.ctx(), client.SeriesSearch{Text: p.Text, Field: p.Field}, client.Page{Limit: searchedSeries, After: v.field("after_series")})
	if err != nil {
		return nil, err
	}
	p.Fields = found.Fields
	if one := v.field("series"); one != "" {
		return []string{one}, nil
	}
	p.Next = found.Next
	return found.Series, nil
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
