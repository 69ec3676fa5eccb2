package console

import (
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/gapless/gapless/client"
)

type exportsPage struct {
	From, To string
	Periods  []anchor
}

func showExports(v *visit) error {
	page := exportsPage{From: v.query("from"), To: v.query("to")}
	offer := func(words, from, to string) {
		page.Periods = append(page.Periods, anchor{v.Language.say(words), seriesLink(v.Series.Name, "/exports", "from", from, "to", to), from == page.From && to == page.To})
	}
	offerMonths := func(words string, first time.Time, months int) {
		offer(words, first.Format(time.DateOnly), first.AddDate(0, months, -1).Format(time.DateOnly))
	}
	year, month, _ := v.Navigation.Now.In(v.zone).Date()
	offer("list.all", "", "")
	offerMonths("period.this_month", time.Date(year, month, 1, 0, 0, 0, 0, time.UTC), 1)
	offerMonths("period.last_month", time.Date(year, month-1, 1, 0, 0, 0, 0, time.UTC), 1)
	offerMonths("period.this_year", time.Date(year, time.January, 1, 0, 0, 0, 0, time.UTC), 12)
	offerMonths("period.last_year", time.Date(year-1, time.January, 1, 0, 0, 0, 0, time.UTC), 12)
	return v.render("exports", page)
}

// downloadExport shows the form again if the export is refused.
func downloadExport(v *visit) error {
	err := checkPeriod(v.query("from"), v.query("to"))
	if err == nil {
		err = v.export()
	}
	if err == nil {
		return nil
	}
	v.refuse(err)
	return showExports(v)
}

func (v *visit) export() error {
	wanted := client.ExportRequest{From: v.query("from"), To: v.query("to")}
	switch wanted.Of, wanted.Format, _ = strings.Cut(v.query("file"), "."); {
	case wanted.Of == "bundle":
		wanted.Format = ""
	case wanted.Of != "register" && wanted.Of != "documents":
		return errNoPage
	case wanted.Format == "csv":
		wanted.Dialect = v.Language.say("format.csv")
	}
	name, content, err := v.api.OpenExport(v.ctx(), v.Series.Name, wanted)
	if err != nil {
		return err
	}
	defer content.Close()
	return v.stream(name, func(out io.Writer) error { return errorOf(io.Copy(out, content)) })
}

// checkPeriod only words the commonest mistake in the reader's language. The API checks the rest.
func checkPeriod(from, to string) error {
	if to != "" && from > to {
		return refusal{http.StatusUnprocessableEntity, "period"}
	}
	return nil
}
