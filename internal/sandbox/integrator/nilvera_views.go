package integrator

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/gapless/gapless/internal/ubltr"
)

const nilveraTime = "2006-01-02T15:04:05"

var (
	nilveraStatuses = map[stage]string{queued: "unknown", sentToGIB: "waiting", failed: "error"}
	nilveraAnswers  = map[stage]string{awaitingBuyer: "waitingForApproval", approved: "approved", rejected: "rejected"}
)

func (n nilveraService) details(d Document) any {
	return object{"UUID": d.UUID, n.numberField: d.Number, "IssueDate": d.IssueDate + "T00:00:00"}
}

func (n nilveraService) status(d Document) any {
	stage := n.stageOf(d)
	code := cmp.Or(nilveraStatuses[stage], "succeed")
	if n.kind == ubltr.EArchive {
		report := "NotReported"
		if stage == delivered {
			report = "Reported"
		}
		return object{"StatusCode": code, "StatusDetail": descriptions[stage], "ReportStatus": report, "CancelStatus": d.Cancelled}
	}
	own, envelope := object{"Code": code, "Description": descriptions[stage]}, object{"GIBCode": envelopeCodes[stage]}
	if n.kind == ubltr.Despatch {
		return object{"DespatchStatus": own, "EnvelopeInfo": envelope}
	}
	return object{
		"InvoiceProfile": cmp.Or(d.Profile, "TEMELFATURA"), "IssueDate": d.IssueDate + "T00:00:00", "InvoiceStatus": own,
		"EnvelopeInfo": envelope, "Answer": object{"AnswerCode": cmp.Or(nilveraAnswers[stage], "unknown")},
	}
}

func (n nilveraService) listDocuments(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	start, end := parseTime(query.Get("StartDate")), parseTime(query.Get("EndDate"))
	if start.IsZero() || end.IsZero() || end.After(start.AddDate(0, 6, 0)) {
		writeProblem(w, 400, "StartDate and EndDate must span at most six months")
		return
	}
	found, err := n.find(r.Context(), filter{
		service: n.kind, numberPart: query.Get("Search"), firstDate: query.Get("StartDate"), endDate: query.Get("EndDate"),
	})
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	writePage(w, r, found, n.details)
}

func parseTime(text string) time.Time {
	parsed, _ := time.Parse(nilveraTime, text[:min(len(text), len(nilveraTime))]) // the zero time says that it is malformed
	return parsed
}

// listSeries has the prefixes that have been used or registered, less those that were unregistered.
func (n nilveraService) listSeries(w http.ResponseWriter, r *http.Request) {
	samples, err := n.documents(r.Context(), "id IN (SELECT min(id) FROM e_documents WHERE service = ? GROUP BY substr(number, 1, 3))", n.kind)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	all := map[series]bool{}
	for _, d := range samples {
		all[series{n.kind, d.Number[:min(3, len(d.Number))]}] = true
	}
	n.locked(func() { maps.Copy(all, n.registered) })
	var prefixes []string
	for series, registered := range all {
		if registered && series.service == n.kind {
			prefixes = append(prefixes, series.prefix)
		}
	}
	slices.Sort(prefixes)
	writePage(w, r, prefixes, func(prefix string) any { return object{"Name": prefix, "IsActive": true, "Details": []object{}} })
}

// writePage has small pages, whatever the caller asks for, so that paging is exercised.
func writePage[T any](w http.ResponseWriter, r *http.Request, all []T, view func(T) any) {
	const largestPage = 30
	number, _ := strconv.Atoi(r.URL.Query().Get("Page")) // either may be left out
	size, _ := strconv.Atoi(r.URL.Query().Get("PageSize"))
	number, size = max(number, 1), min(cmp.Or(max(size, 0), largestPage), largestPage)
	pages, content := slices.Collect(slices.Chunk(all, size)), []any{}
	if number <= len(pages) {
		for _, entry := range pages[number-1] {
			content = append(content, view(entry))
		}
	}
	writeJSON(w, http.StatusOK, object{"Page": number, "PageSize": size, "TotalCount": len(all), "TotalPages": len(pages), "Content": content})
}
