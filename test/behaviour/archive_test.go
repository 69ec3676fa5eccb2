package behaviour_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/objects"
	. "github.com/gapless/gapless/internal/testenv"
)

// watchedArchive is a folder that counts its reads, and can fail.
type watchedArchive struct {
	objects.Folder
	reads, bytes atomic.Int64
	down         atomic.Bool
	// created, unless it is nil, runs after an object has been written, and gives the answer.
	created atomic.Pointer[func() error]
	// reading, unless it is nil, runs before each read.
	reading atomic.Pointer[func(context.Context)]
}

var errArchiveDown = errors.New("no route to the archive")

func (a *watchedArchive) Read(ctx context.Context, name string, start, size int64) ([]byte, error) {
	if a.down.Load() {
		return nil, errArchiveDown
	}
	if before := a.reading.Load(); before != nil {
		(*before)(ctx)
	}
	content, err := a.Folder.Read(ctx, name, start, size)
	a.reads.Add(1)
	a.bytes.Add(int64(len(content)))
	return content, err
}

func (a *watchedArchive) Create(ctx context.Context, name string, content []byte) error {
	err := a.Folder.Create(ctx, name, content)
	if after := a.created.Swap(nil); after != nil {
		return (*after)()
	}
	return err
}

func (w *world) watchArchive() *watchedArchive {
	watched := &watchedArchive{Folder: objects.Folder(filepath.Join(w.folder, "archive"))}
	w.archive = watched
	return watched
}

func (w *world) segments() []string {
	return Must(filepath.Glob(filepath.Join(w.folder, "archive", "*", inv, "*.segment")))(w.t)
}

// archiveYesterday moves the clock on a day, and archives all that came before.
func (w *world) archiveYesterday() *client.Archived {
	w.t.Helper()
	w.advance(24 * time.Hour)
	return Must(w.Archive(w.ctx, inv, w.now().UTC().Format(time.DateOnly)))(w.t)
}

func variedSettings() client.Settings {
	return client.Settings{Format: "{prefix}{yyyy}-{n:4}", Prefixes: []string{"A", "B"}, Reset: "yearly", Timezone: "UTC", BackdateDays: 30, Searchable: []string{"/key"}}
}

// issueVaried leaves documents in every final status, one that is held, and numbers without a document.
func (w *world) issueVaried() {
	t := w.t
	Must(w.Import(w.ctx, inv, []client.FormerDocument{{Key: "former", Number: "A2026-0001", IssueDate: "2026-06-02"}, {Key: "out-of-order", Number: "A2026-0003", IssueDate: "2026-06-01"}}))(t)
	w.onKeys(rejection(), "amended", "held", "voided", "released")
	for _, key := range []string{"issued", "erased", "revoked", "amended", "voided", "released", "held"} {
		w.submit(dated(key, "2026-06-10"))
		Eventually(t, key+" has its verdict", func() bool { return w.get(key).Status == client.Issued || w.get(key).Status == client.Held })
	}
	w.submit(orders("a", 1, 12, withDate("2026-06-12"))...)
	w.submit(orders("b", 1, 5, func(s *client.Submission) { s.Prefix = "B" })...)
	own := order("own-uuid")
	own.UUID = foreignUUID
	w.submit(own)
	w.awaitCount(client.Issued, 23)
	Check(t, errors.Join(errOf(w.Amend(w.ctx, inv, "amended", fixed("amended"))), errOf(w.Void(w.ctx, inv, "voided", client.Voiding{Reason: "no"})),
		errOf(w.Release(w.ctx, inv, "released", "no")), errOf(w.Acknowledge(w.ctx, inv, "released", "seen")), errOf(w.Revoke(w.ctx, inv, "revoked", "no")),
		errOf(w.Erase(w.ctx, inv, "erased", "asked")), errOf(w.Cancel(w.ctx, inv, "ahead", client.Cancellation{Ahead: true}))))
	w.await("amended", client.Issued)
	w.await("revoked", client.Revoked)
}

// everyRead asks all that can be asked about the series.
func (w *world) everyRead() (lines []string) {
	paths := strings.Fields(`register register?limit=7&after=3 audit audit?payloads=true counters released map?prefix=A&period=2026 map?prefix=B&period=2026
		export?format=csv export/documents?format=csv export/documents?format=csv&from=2026-06-11&to=2026-06-12 numbers/A2026-0002 numbers/A2026-0999`)
	for _, order := range []string{"", "&order=number", "&order=newest"} {
		for _, filter := range []string{"", "&status=issued", "&status=voided", "&status=cancelled", "&from=2026-06-11&to=2026-06-12"} {
			for next := new(""); next != nil; {
				path := "documents?limit=4&after=" + *next + order + filter
				_, body := w.raw("GET", "/v1/series/"+inv+"/"+path, "")
				var page client.DocumentPage
				Check(w.t, json.Unmarshal([]byte(body), &page))
				paths, next = append(paths, path), page.Next
			}
		}
	}
	for _, d := range w.documents() {
		paths = append(paths, "documents/"+d.Key, "documents/"+d.Key+"/payload", "documents/"+d.Key+"/history")
		if d.Number != "" {
			paths = append(paths, "numbers/"+d.Number, "documents?number="+d.Number)
		}
	}
	for _, path := range paths {
		response, body := w.raw("GET", "/v1/series/"+inv+"/"+path, "")
		if response.StatusCode != 200 && !strings.HasSuffix(path, "payload") {
			w.t.Fatalf("%s answers %s", path, body)
		}
		var value any = body
		_ = json.Unmarshal([]byte(body), &value) // what is not JSON is compared as it is
		lines = append(lines, facts(path, value)...)
	}
	lines = append(lines, fmt.Sprint(w.found("/key", "a7"), w.series().Counts))
	slices.Sort(lines)
	return slices.DeleteFunc(lines, func(fact string) bool {
		return strings.Contains(fact, "/actions/") || strings.Contains(fact, "/archived ")
	})
}

func (w *world) readsAsBefore(before []string) {
	w.t.Helper()
	now := w.everyRead()
	for i := range min(len(before), len(now)) {
		Equal(w.t, "a read", now[i], before[i])
	}
	Equal(w.t, "facts", len(now), len(before))
}

func TestEveryReadAnswersAsBeforeTheArchive(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(variedSettings())
		w.issueVaried()
		w.advance(24 * time.Hour)
		w.submit(orders("new", 1, 3)...)
		w.awaitCount(client.Issued, 26)
		before := w.everyRead()

		Equal(t, "in the first run", Must(w.Archive(w.ctx, inv, "2026-06-11"))(t).Documents, 7)
		w.readsAsBefore(before)
		second := Must(w.Archive(w.ctx, inv, "2026-06-16"))(t)
		Equal(t, "in the second, and left behind", []any{second.Documents, second.Left}, []any{20, []client.LeftBehind{{Key: "held", Number: "A2026-0010", Status: client.Held, Reason: "it is not final"}}})
		w.readsAsBefore(before)
		Equal(t, "rows", []int{w.count("documents"), w.count("revisions"), w.count("register WHERE actor = ''")}, []int{4, 4, 3})
		Equal(t, "archived", []bool{w.get("issued").Archived, w.get("ahead").Archived, w.get("held").Archived, w.get("new1").Archived}, []bool{true, true, false, false})
		Equal(t, "a repeated run", *Must(w.Archive(w.ctx, inv, "2026-06-16"))(t), client.Archived{Left: second.Left, LeftCount: 1})

		Must(w.RotateKey(w.ctx))(t)
		w.advance(time.Minute)
		w.reseal()
		Must(w.RetireKey(w.ctx, 1))(t)
		w.restart()
		w.readsAsBefore(before)
		Equal(t, "series with an archived key", Must(w.SearchSeries(w.ctx, client.SeriesSearch{Text: "a7"}, client.Page{}))(t).Series, []string{inv})
		for _, path := range w.segments() {
			Equal(t, "a key in the clear", strings.Contains(string(Must(os.ReadFile(path))(t)), "out-of-order"), false)
		}
	})
}

func TestAnArchivedKeyIsStillARepeatEvenWhileTheArchiveIsDown(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		watched := w.watchArchive()
		w.start(variedSettings())
		w.issueVaried()
		w.archiveYesterday()
		stored := w.get("issued")
		for _, key := range []string{"ahead", "released", "issued"} {
			refused(t, errOf(w.Amend(w.ctx, inv, key, fixed(key))), client.CodeWrongStatus, "is archived")
		}
		for _, down := range []bool{false, true} {
			watched.down.Store(down)
			d, created, err := w.Submit(w.ctx, inv, dated("issued", "2026-06-10"), time.Minute)
			Check(t, err)
			Equal(t, "the repeat", []any{created, d.Status, d.Number, d.Ordinal, d.IssueDate, d.UUID, d.Archived, d.Reference == stored.Reference},
				[]any{false, client.Issued, stored.Number, stored.Ordinal, "2026-06-10", stored.UUID, true, !down})
			Check(t, errors.Join(w.refusal(dated("amended", "2026-06-10")), w.refusal(order("former")), w.refusal(order("ahead"))))
			refused(t, w.refusal(order("issued")), client.CodeKeyTaken)
			cancelled := Must(w.Cancel(w.ctx, inv, "ahead", client.Cancellation{}))(t)
			imported := Must(w.Import(w.ctx, inv, []client.FormerDocument{{Key: "former", Number: "A2026-0001", IssueDate: "2026-06-02"}}))(t).Results[0].Document
			Equal(t, "a repeated cancel and import", []any{cancelled.Status, cancelled.UUID != "", imported.Number, imported.UUID != ""}, []any{client.Cancelled, !down, "A2026-0001", !down})
			for _, uuid := range []string{stored.UUID, foreignUUID} {
				other := order("other")
				other.UUID = uuid
				refused(t, w.refusal(other), client.CodeInvalid, "belongs to a document with another key")
			}
			refused(t, w.refusal(dated("late", "2026-06-15")), client.CodeInvalid, "has been archived")
			refused(t, errOf(w.Revoke(w.ctx, inv, "issued", "why")), client.CodeWrongStatus, "is archived")
			w.issue(order(fmt.Sprint("new-", down)))
		}
		Equal(t, "the number that was released among archived ones", w.series().Released, 1)
		refused(t, errOf(w.Get(w.ctx, inv, "issued", 0)), client.CodeUnavailable, "00000001.segment", errArchiveDown.Error())
		refused(t, errOf(w.Audit(w.ctx, inv, client.AuditOptions{})), client.CodeUnavailable, "00000001.segment")
		refused(t, errOf(w.Erase(w.ctx, inv, "issued", "")), client.CodeUnavailable, "archive")
		Equal(t, "state", w.series().State, client.Active)
		watched.down.Store(false)
		w.agreesWithTarget()
	})
}

func TestOneArchivedDocumentCostsOneSmallRead(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		watched := w.watchArchive()
		w.start(client.Settings{Target: "local"})
		w.submit(orders("k", 1, 600)...)
		w.awaitCount(client.Issued, 600)
		Equal(t, "archived", w.archiveYesterday().Documents, 600)
		for _, path := range []string{"documents/k300", "documents/k300/payload", "documents/k300/history", "numbers/300"} {
			watched.reads.Store(0)
			watched.bytes.Store(0)
			response, _ := w.raw("GET", "/v1/series/"+inv+"/"+path, "")
			Equal(t, path, []any{response.StatusCode, watched.reads.Load(), watched.bytes.Load() < 1000}, []any{200, 1, true})
		}
		Equal(t, "ranges of numbers", w.count("archived_numbers"), 3)
	})
}

func TestErasureReachesTheArchiveWithoutRewritingIt(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		settings := variedSettings()
		w.start(settings)
		w.issueVaried()
		w.archiveYesterday()
		first := Must(os.ReadFile(w.segments()[0]))(t)
		register, stubs := w.register(), w.count("archived")
		for _, key := range []string{"a7", "voided", "a7"} {
			erased := Must(w.Erase(w.ctx, inv, key, "asked"))(t)
			Equal(t, key, []bool{erased.Erased, erased.Archived, w.get(key).Archived}, []bool{true, true, true})
			refused(t, errOf(w.Payload(w.ctx, inv, key)), client.CodeErased)
		}
		Equal(t, "secrets that open the segment, and search", []any{w.count("archived"), len(w.found("/key", "a7"))}, []any{stubs - 2, 0})
		refused(t, errOf(w.Revoke(w.ctx, inv, "a7", "why")), client.CodeWrongStatus, "is archived")
		before := w.everyRead()
		Equal(t, "archived again", w.archiveYesterday().Documents, 2)
		w.readsAsBefore(before)

		settings.RetainPayloads = 1
		w.put(inv, settings)
		Eventually(t, "every payload has outlived its time", func() bool {
			return !slices.ContainsFunc(w.documents(), func(d client.Document) bool { return !d.Erased && d.Key != "held" && d.Key != "ahead" })
		})
		w.archiveYesterday()
		audit := Must(w.Audit(w.ctx, inv, client.AuditOptions{Payloads: true}))(t)
		Equal(t, fmt.Sprint(audit.Problems), []any{audit.OK, w.count("documents"), w.register()}, []any{true, 1, register})
		Equal(t, "the first segment is unchanged", slices.Equal(Must(os.ReadFile(w.segments()[0]))(t), first), true)
	})
}

func TestASeriesArchivesByItself(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{ArchiveAfterDays: 2, BackdateDays: 1})
		w.issue(dated("old", "2026-06-14"))
		w.issue(order("newer"))
		w.advance(48 * time.Hour)
		Eventually(t, "the old one is archived", func() bool { return w.get("old").Archived })
		Equal(t, "the newer one", w.get("newer").Archived, false)

		w.pause()
		w.submit(dated("queued", "2026-06-16"))
		refused(t, errOf(w.Archive(w.ctx, inv, "2026-06-17")), client.CodeWrongStatus, "a queued document is dated 2026-06-16")
		refused(t, errOf(w.Archive(w.ctx, inv, "2026-06-18")), client.CodeInvalid, "cannot be after today")
		refused(t, errOf(w.PutSeries(w.ctx, inv, client.Settings{Target: "remote", ArchiveAfterDays: 2, BackdateDays: 3})), client.CodeInvalid, "backdate_days")
	})
}

func TestAnArchivedNumberIsFoundAfterItsPrefixIsRemoved(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		settings := variedSettings()
		w.start(settings)
		number := w.issue(order("a"))
		w.archiveYesterday()
		settings.Prefixes = []string{"B"}
		w.put(inv, settings)
		_, body := w.raw("GET", "/v1/series/"+inv+"/numbers/"+number, "")
		Contains(t, body, `"key":"a"`)

		other := variedSettings()
		other.Target = "local"
		w.put("other", other)
		Equal(t, "the same number in another series", w.issueIn("other", "b"), number)
		Equal(t, "found documents", len(Must(w.Find(w.ctx, number, client.Page{}))(t).Documents), 2)
		Equal(t, "found series", Must(w.SearchSeries(w.ctx, client.SeriesSearch{Text: number}, client.Page{}))(t).Series, []string{inv, "other"})
	})
}

func TestScatteredDocumentsAreReadAtTheSameTime(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		watched := w.watchArchive()
		w.start(client.Settings{})
		for _, key := range []string{"a", "b", "c"} {
			w.issue(order(key))
			w.archiveYesterday()
		}
		var begun atomic.Int64
		third := make(chan struct{})
		watched.reading.Store(new(func(ctx context.Context) {
			switch begun.Add(1) {
			case 2:
				select {
				case <-third:
				case <-ctx.Done():
					t.Error("the third read has waited for the second")
				}
			case 3:
				close(third)
			}
		}))
		Equal(t, "documents", len(w.documents()), 3)
	})
}

func TestResealingSkipsArchivedDocuments(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Target: "local"})
		w.issue(order("archived"))
		w.archiveYesterday()
		// As if there were billions of them.
		w.tamper(`UPDATE arrivals SET last_id = last_id + 100000000000`)
		w.issue(order("newer"))
		Must(w.RotateKey(w.ctx))(t)
		w.advance(time.Minute)
		next := new("")
		for requests := 0; next != nil && requests < 5; requests++ {
			next = Must(w.Reseal(w.ctx, *next))(t).Next
		}
		Must(w.RetireKey(w.ctx, 1))(t)
	})
}

func TestADeletedSeriesLeavesNoSegmentToTheNext(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		Must(w.CloseSeries(w.ctx, inv, "never used"))(t)
		w.archiveYesterday()
		Check(t, w.DeleteSeries(w.ctx, inv))
		w.put(inv, client.Settings{})
		w.issueAll(orders("k", 1, 2))
		w.archiveYesterday()
		Equal(t, "the register", []any{len(w.register()), w.audit()}, []any{2, "1..2 issued=2"})
	})
}
