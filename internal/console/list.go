package console

import (
	"slices"

	"github.com/gapless/gapless/client"
)

var (
	statuses = []client.Status{
		client.Queued, client.Sending, client.Uncertain, client.Pending, client.Held, client.Issued,
		client.Revoking, client.Revoked, client.Voided, client.Cancelled, client.Failed,
	}
	invoiceKinds = []string{"efatura", "earsiv", "earsiv_internet", "ihracat"}
	invoiceTypes = []string{"SATIS", "IADE", "TEVKIFAT", "TEVKIFATIADE", "ISTISNA", "OZELMATRAH", "IHRACKAYITLI"}
	stages       = []string{"at_integrator", "at_gib", "at_buyer", "reported", "accepted", "rejected", "cancelled", "failed"}
)

// undeliveredFilter stands beside the statuses in the list of documents.
const undeliveredFilter = "undelivered"

type documentsPage struct {
	client.ListOptions
	Chosen   string
	Statuses []statusFilter
	Menus    []menu
	// Narrowed means that more than the status is chosen.
	Narrowed bool
	Table    *documentTable
	Next     *string
}

type statusFilter struct {
	anchor
	Count int64
}

// menu is a choice among values, whose words are "NAME.VALUE" unless Words names another kind.
type menu struct {
	Name, Words, Chosen string
	Values              []string
}

func showDocuments(v *visit) error {
	page := &documentsPage{Chosen: v.query("status"), ListOptions: client.ListOptions{
		Page: v.page(), Newest: true, From: v.query("from"), To: v.query("to"), Kind: v.query("kind"), Type: v.query("type"), Delivery: v.query("delivery"),
	}}
	if page.Undelivered = page.Chosen == undeliveredFilter; !page.Undelivered {
		page.Status = client.Status(page.Chosen)
	}
	page.Narrowed = page.From+page.To+page.Kind+page.Type+page.Delivery != ""
	page.addStatuses(v)
	if turkish := v.Series.UBLTR; turkish != nil {
		if turkish.Document != "despatch" {
			page.Menus = []menu{{"kind", "kind", page.Kind, invoiceKinds}, {"type", "choice", page.Type, invoiceTypes}}
		}
		page.Menus = append(page.Menus, menu{"delivery", "stage", page.Delivery, stages})
	}
	if err := page.load(v); err != nil {
		v.refuse(err)
	}
	return v.render("documents", page)
}

func (p *documentsPage) load(v *visit) error {
	if err := checkPeriod(p.From, p.To); err != nil {
		return err
	}
	list, err := v.api.List(v.ctx(), v.Series.Name, p.ListOptions)
	if err != nil {
		return err
	}
	p.Next = list.Next
	p.Table, err = v.tableOf(list.Documents)
	return err
}

func (p *documentsPage) addStatuses(v *visit) {
	add := func(name, words string, count int64) {
		if count > 0 || name == p.Chosen {
			address := seriesLink(v.Series.Name, "/documents", "status", name, "from", p.From, "to", p.To, "kind", p.Kind, "type", p.Type, "delivery", p.Delivery)
			p.Statuses = append(p.Statuses, statusFilter{anchor{words, address, name == p.Chosen}, count})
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
}

// documentTable has only the columns that some row fills.
type documentTable struct {
	Rows                 []documentRow
	HasBuyers, HasTotals bool
	selection
}

type documentRow struct {
	*client.Document
	Buyer client.Buyer
	// Choice is the value of its checkbox, if it has one.
	Choice string
}

func (v *visit) tableOf(documents []client.Document) (*documentTable, error) {
	table := &documentTable{}
	for len(documents) > 0 {
		end := slices.IndexFunc(documents, func(d client.Document) bool { return d.Series != documents[0].Series })
		if end < 0 {
			end = len(documents)
		}
		buyers, err := v.buyersOf(documents[:end]...)
		if err != nil {
			return nil, err
		}
		for i := range end {
			d := &documents[i]
			table.Rows = append(table.Rows, documentRow{d, buyers[d.Key], table.offer(v, d)})
			table.HasTotals = table.HasTotals || d.Totals != nil
		}
		table.HasBuyers, documents = table.HasBuyers || len(buyers) > 0, documents[end:]
	}
	return table, nil
}

// buyersOf takes documents of one series, and returns their buyers by key.
func (v *visit) buyersOf(documents ...client.Document) (map[string]client.Buyer, error) {
	var keys []string
	for _, d := range documents {
		if d.Type+d.Kind != "" {
			keys = append(keys, d.Key)
		}
	}
	buyers := map[string]client.Buyer{}
	if len(keys) == 0 || !v.Can(client.ScopePayloads) {
		return buyers, nil
	}
	list, err := v.api.Buyers(v.ctx(), documents[0].Series, keys)
	if err != nil {
		return nil, err
	}
	for _, buyer := range list.Buyers {
		buyers[buyer.Key] = buyer
	}
	return buyers, nil
}
