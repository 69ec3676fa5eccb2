package console

import (
	"context"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/export"
)

// batchBytes keeps a batch well below the API's limit.
const batchBytes = 4 << 20

func showUploadForm(v *visit) error {
	if !v.Can(client.ScopeSubmit) {
		return refusal{http.StatusForbidden, client.CodeForbidden}
	}
	return v.render("upload", newUploadForm(v))
}

// takeUpload reads a file and makes the dry run.
func (h *Handler) takeUpload(v *visit) error {
	if !v.Can(client.ScopeSubmit) {
		return refusal{http.StatusForbidden, client.CodeForbidden}
	}
	if err := h.reading.Acquire(v.ctx(), 1); err != nil {
		return err
	}
	defer h.reading.Release(1)
	u, err := readUpload(v)
	if err == nil {
		err = u.submit(v, v.api.DryRun, false)
	}
	if err != nil {
		v.refuse(err)
		return showUploadForm(v)
	}
	h.uploads.keep(v, u)
	return v.redirect(u.address())
}

func (u *upload) address(pairs ...string) string {
	return seriesLink(u.series, "/upload/rows", append(pairs, "id", u.id)...)
}

// withUpload serves a page about the upload that the address names.
func (h *Handler) withUpload(serve func(*visit, *upload) error) func(*visit) error {
	return func(v *visit) error {
		u := h.uploads.find(v)
		if u == nil {
			v.refuse(refusal{http.StatusNotFound, "upload_gone"})
			return showUploadForm(v)
		}
		u.mu.Lock()
		defer u.mu.Unlock()
		return serve(v, u)
	}
}

func (r *uploadRow) waits() bool { return r.problem == nil && !r.Submitted }

// submit sends the rows that wait, in order. After an error, the rest still wait.
func (u *upload) submit(v *visit, send func(context.Context, string, []client.Submission) ([]client.Result, error), forReal bool) error {
	waiting := slices.DeleteFunc(slices.Clone(u.rows), func(r *uploadRow) bool { return !r.waits() })
	for len(waiting) > 0 {
		var batch []client.Submission
		for size := 0; len(batch) < min(len(waiting), client.MaxBatchDocuments) && size < batchBytes; {
			size += waiting[len(batch)].size()
			batch = append(batch, waiting[len(batch)].source.Submission)
		}
		results, err := send(v.ctx(), v.Series.Name, batch)
		if err != nil {
			return err
		}
		for i, result := range results {
			waiting[i].take(result, forReal)
		}
		waiting = waiting[len(batch):]
	}
	return nil
}

func (r *uploadRow) take(result client.Result, forReal bool) {
	if result.Error != nil {
		r.problem, r.Document = result.Error, nil
		r.Row, r.Column = r.source.Locate(result.Error.Detail)
		return
	}
	r.Document, r.Repeat, r.Submitted = result.Document, result.Status == http.StatusOK, forReal
	if forReal {
		r.source.Payload = nil
	}
}

func confirmUpload(v *visit, u *upload) error {
	u.confirmed = true
	if err := u.submit(v, v.api.SubmitBatch, true); err != nil {
		v.refuse(err)
		return showUpload(v, u)
	}
	return v.redirect(u.address())
}

// refresh asks again about the submitted rows, or only about those that are not issued yet.
func (u *upload) refresh(v *visit, all bool) error {
	stale := slices.DeleteFunc(slices.Clone(u.rows), func(r *uploadRow) bool { return !r.Submitted || !all && r.Document.Status == client.Issued })
	for rows := range slices.Chunk(stale, client.MaxPageSize) {
		keys := make([]string, len(rows))
		for i, r := range rows {
			keys[i] = r.Key
		}
		documents, err := v.api.GetMany(v.ctx(), u.series, keys, 0)
		if err != nil {
			return err
		}
		byKey := map[string]*client.Document{}
		for i, d := range documents {
			byKey[d.Key] = &documents[i]
		}
		for _, r := range rows {
			if d := byKey[r.Key]; d != nil {
				r.Document = d
			}
		}
	}
	return nil
}

// outcomes are the words "upload.OUTCOME", the worst first.
var outcomes = []string{"refused", "attention", "new", "repeat", "moving", "issued"}

// Outcome is one of outcomes.
func (r *uploadRow) Outcome() string {
	switch {
	case r.problem != nil:
		return "refused"
	case !r.Submitted && r.Repeat:
		return "repeat"
	case !r.Submitted:
		return "new"
	case r.Document.Status == client.Issued:
		return "issued"
	case isMoving(r.Document.Status):
		return "moving"
	}
	return "attention"
}

type uploadPage struct {
	ID, FileName string
	Notes        []string
	Confirmed    bool
	Filters      []statusFilter
	Rows         []shownRow
	Next         string
	// Waiting counts the rows that confirming would submit, Submitted those that are, and Settled those of them that are at rest.
	Waiting, Refused, Submitted, Settled int64
}

type shownRow struct {
	*uploadRow
	Refusal *explanation
}

func showUpload(v *visit, u *upload) error {
	if err := u.refresh(v, false); err != nil {
		return err
	}
	page := &uploadPage{ID: u.id, FileName: u.fileName, Notes: u.notes, Confirmed: u.confirmed}
	counts, chosen, after := map[string]int64{}, v.query("show"), ordinal(v.query("after"))
	var last int64
	for i, r := range u.rows {
		counts[r.Outcome()]++
		switch place := int64(i + 1); {
		case place <= after || chosen != "" && chosen != r.Outcome():
		case len(page.Rows) == 2*pageSize:
			page.Next = strconv.FormatInt(last, 10)
		default:
			page.Rows, last = append(page.Rows, shownRow{r, r.explain(v)}), place
		}
	}
	page.Waiting, page.Refused, page.Settled = counts["new"]+counts["repeat"], counts["refused"], counts["issued"]+counts["attention"]
	page.Submitted = page.Settled + counts["moving"]
	page.Filters = []statusFilter{{anchor{v.Language.say("list.all"), u.address(), chosen == ""}, int64(len(u.rows))}}
	for _, outcome := range outcomes {
		if counts[outcome] > 0 || chosen == outcome {
			page.Filters = append(page.Filters, statusFilter{anchor{v.Language.say("upload." + outcome), u.address("show", outcome), chosen == outcome}, counts[outcome]})
		}
	}
	return v.render("upload-rows", page)
}

func (r *uploadRow) explain(v *visit) *explanation {
	if r.problem != nil {
		explained, _ := v.explain(r.problem)
		if hasCode(r.problem, client.CodeInvalid) || hasCode(r.problem, "file") {
			explained.Words = v.Language.say("upload.mend")
		}
		return explained
	}
	if r.Outcome() == "attention" {
		words, detail := v.causeOf(v.Series, r.Document)
		return &explanation{words, detail}
	}
	return nil
}

func downloadResults(v *visit, u *upload) error {
	if err := u.refresh(v, true); err != nil {
		return err
	}
	results := make([]export.Upload, len(u.rows))
	for i, r := range u.rows {
		results[i] = export.Upload{Row: r.Row, Key: r.Key, Status: r.Outcome()}
		if r.Submitted {
			results[i].Status = string(r.Document.Status)
		}
		// Until it is issued, a number may still go to another document.
		if d := r.Document; r.Submitted && (d.Status == client.Issued || d.Status == client.Revoking || d.Status == client.Revoked) {
			results[i].Number, results[i].IssueDate = d.Number, d.IssueDate
		}
		if why := r.explain(v); why != nil {
			results[i].Note = strings.TrimSpace(why.Words + " " + strings.TrimPrefix(r.Column+": "+why.Detail, ": "))
		}
	}
	table, name := export.UploadTable(results), strings.TrimSuffix(u.fileName, path.Ext(u.fileName))+"-results"
	if v.query("format") == "csv" {
		return v.stream(name+".csv", func(out io.Writer) error { return table.CSVIn(export.Dialect(v.Language.say("format.csv")), out) })
	}
	return v.stream(name+".xlsx", table.XLSX)
}
