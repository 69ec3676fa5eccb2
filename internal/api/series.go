package api

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/compatjson"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/format/formats"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/query"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/strictjson"
)

func (h *Handler) addSeriesRoutes() {
	add(h, route{method: http.MethodGet, path: "/v1/series", id: "list-series", scope: access.Read, filters: true, summary: "List series"}, h.listSeries)
	add(h, route{method: http.MethodGet, path: seriesPath, id: "get-series", scope: access.Read, summary: "Get a series"},
		func(ctx context.Context, in *InSeries) (*reply[client.Series], error) {
			return h.seriesAfter(ctx, in.Series, nil)
		})
	add(h, route{
		method: http.MethodPut, path: seriesPath, id: "put-series", scope: access.Admin, status: http.StatusOK, also: http.StatusCreated,
		summary: "Create a series, or replace its settings",
	}, h.putSeries)
	add(h, route{method: http.MethodGet, path: seriesPath + "/history", id: "series-history", scope: access.Read, summary: "List the changes of a series' settings"}, h.listSettingChanges)
	addReasonedAction(h, route{path: "/acknowledge", id: "acknowledge-problems", summary: "Record how the last reconcile's problems have been dealt with"},
		func(ctx context.Context, name string, act document.Act) (*reply[client.Series], error) {
			return h.seriesAfter(ctx, name, h.Repair.AcknowledgeProblems(ctx, name, act))
		})
	addSeriesAction(h, route{path: "/imports", id: "import", scope: access.Admin, summary: "Record a former system's documents as issued"}, h.importDocuments)
	add(h, route{method: http.MethodPost, path: seriesPath + "/check", id: "check-target", scope: access.Operate, summary: "Try the credentials, prefixes and lookups at the target"}, h.checkTarget)
	addReasonedAction(h, route{path: "/pause", id: "pause", summary: "Stop numbering and sending"},
		func(ctx context.Context, name string, act document.Act) (*reply[client.Series], error) {
			return h.seriesAfter(ctx, name, h.Repair.Pause(ctx, name, act))
		})
	addReasonedAction(h, route{path: "/resume", id: "resume", summary: "End a pause, or a halt because the numbers ran out"},
		func(ctx context.Context, name string, act document.Act) (*reply[client.Series], error) {
			return h.seriesAfter(ctx, name, h.Repair.Resume(ctx, name, act))
		})
	addSeriesAction(h, route{path: "/move", id: "move-series", scope: access.Admin, summary: "Send new documents to another target"}, h.moveSeries)
	addReasonedAction(h, route{path: "/close", id: "close-series", scope: access.Admin, summary: "Refuse new keys permanently"},
		func(ctx context.Context, name string, act document.Act) (*reply[client.Series], error) {
			return h.seriesAfter(ctx, name, h.Repair.Close(ctx, name, act))
		})
	addReasonedAction(h, route{path: "/erase", id: "erase-series", scope: access.Admin, summary: "Erase every final document of a closed series"},
		func(ctx context.Context, name string, act document.Act) (*reply[client.Erasure], error) {
			erased, unfinished, err := h.Repair.EraseAll(ctx, name, act)
			return &reply[client.Erasure]{client.Erasure{Erased: erased, Unfinished: unfinished}}, err
		})
	add(h, route{
		method: http.MethodDelete, path: seriesPath, id: "delete-series", scope: access.Admin, status: http.StatusNoContent, summary: "Delete a series that has never had a document",
	}, func(ctx context.Context, in *InSeries) (*struct{}, error) {
		return nil, h.Catalog.Delete(ctx, in.Series, visitOf(ctx).Name)
	})
	addSeriesAction(h, route{path: "/reconcile", id: "reconcile", status: http.StatusAccepted, summary: "Halt, compare with the target, repair and resume"},
		func(ctx context.Context, name string, body client.ReconcileRequest) (*reply[client.Series], error) {
			return h.seriesAfter(ctx, name, h.Reconcile.Request(ctx, name, series.ReconcileRequest{
				Actor: visitOf(ctx).Name, Window: body.Window, Since: body.Since, LastNumbers: body.LastNumbers, IgnoreFutureDates: body.IgnoreFutureDates,
			}))
		})
}

// seriesAfter answers with the series, unless what came before has failed.
func (h *Handler) seriesAfter(ctx context.Context, name string, err error) (*reply[client.Series], error) {
	if err != nil {
		return nil, err
	}
	view, err := h.Query.Series(ctx, name)
	if err != nil {
		return nil, err
	}
	return &reply[client.Series]{wireSeries(view)}, nil
}

func (h *Handler) listSeries(ctx context.Context, in *namesInput) (*reply[client.SeriesPage], error) {
	if err := checkNameCursor(in.After); err != nil {
		return nil, err
	}
	views, now, err := h.Query.ListSeries(ctx, visitOf(ctx).Series.StartingWith(in.Prefix), in.After, in.Limit+1)
	views, next := page(views, in.Limit, func(last *query.SeriesView) string { return last.Name })
	return &reply[client.SeriesPage]{client.SeriesPage{Now: now, Series: converted(views, wireSeries), Next: next}}, err
}

func (h *Handler) listSettingChanges(ctx context.Context, in *seriesPageInput) (*reply[client.SettingChangePage], error) {
	after, err := in.afterID()
	if err != nil {
		return nil, err
	}
	changes, err := h.Query.SettingChanges(ctx, in.Series, after, in.Limit+1)
	changes, next := page(changes, in.Limit, func(last series.SettingChange) string { return strconv.FormatInt(last.Seq, 10) })
	return &reply[client.SettingChangePage]{client.SettingChangePage{Next: next, Changes: converted(changes, func(c series.SettingChange) client.SettingChange {
		return client.SettingChange{At: c.At, Actor: c.Actor, Setting: c.Setting, Old: []byte(c.Old), New: []byte(c.New)}
	})}}, err
}

func (h *Handler) checkTarget(ctx context.Context, in *InSeries) (*reply[client.TargetCheck], error) {
	findings, err := h.Audit.CheckTarget(ctx, in.Series)
	check := client.TargetCheck{OK: true}
	for _, finding := range findings {
		check.OK, check.Findings = check.OK && finding.OK, append(check.Findings, client.Finding(finding))
	}
	return &reply[client.TargetCheck]{check}, err
}

func (h *Handler) putSeries(ctx context.Context, in *seriesInput[client.Settings]) (*replyWithStatus[client.Series], error) {
	body, err := in.read(maxPlainBody, "the limit for settings, their schema included, is 1 MiB")
	if err != nil {
		return nil, err
	}
	// What GET answers can be changed and put back.
	var given client.Series
	if err := strictjson.Decode(body, &given); err != nil {
		return nil, err
	}
	rules, err := formats.Compile(in.Series, sameJSON[formats.Settings](given.Settings))
	if err != nil {
		return nil, err
	}
	if err := h.checkAccount(ctx, rules); err != nil {
		return nil, err
	}
	created, err := h.Catalog.Put(ctx, rules, visitOf(ctx).Name)
	answer, err := h.seriesAfter(ctx, in.Series, withoutSibling(ctx, in.Series, err))
	if err != nil {
		return nil, err
	}
	return createdIf(created, answer.Body), nil
}

// withoutSibling does not name a series beyond the token.
func withoutSibling(ctx context.Context, name string, err error) error {
	if overlap, clashes := errors.AsType[series.Overlap](err); clashes && !visitOf(ctx).Sees(overlap.Sibling) {
		return fault.New(fault.Invalid, "series %s could print the same number as another series with its target and issuer", name)
	}
	return err
}

func (h *Handler) moveSeries(ctx context.Context, name string, move client.Move) (*reply[client.Series], error) {
	return h.seriesAfter(ctx, name, withoutSibling(ctx, name, h.Catalog.Move(ctx, name, move.Target, visitOf(ctx).Owned(), actOf(ctx, move.Reason))))
}

// checkAccount keeps a limited admin from issuing with the credentials, or in the name, of someone else.
func (h *Handler) checkAccount(ctx context.Context, rules *series.Rules) error {
	rights := visitOf(ctx).Rights
	if rules.Local() && (rules.Issuer == "" || rights.Owned().Has(rules.Issuer)) || !rules.Local() && rights.Owned().Has(rules.Target) {
		return nil
	}
	stored, err := h.Query.Series(ctx, rules.Name)
	if err != nil && fault.CodeOf(err) != fault.NotFound {
		return err
	} else if err != nil || stored.Account() != rules.Account() {
		return fault.New(fault.Forbidden, "only an admin of all series can give one its target, issuer or supplier, unless the target is within a pattern of the token")
	}
	return nil
}

// sameJSON converts between the two types of settings, which have the same JSON.
func sameJSON[To any](from any) (to To) {
	encoded, err := compatjson.Marshal(from)
	if err == nil {
		err = compatjson.Unmarshal(encoded, &to)
	}
	if err != nil {
		panic(err) // the only raw member has been parsed before
	}
	return to
}

// WireSettings are a series' settings as users see them.
func WireSettings(s formats.Settings) client.Settings {
	schema := s.Schema
	s.Schema = nil // a file's has not been parsed yet
	settings := sameJSON[client.Settings](s)
	settings.Schema = []byte(schema)
	return settings
}

// storedSettings has only the target and the issuer of a series whose settings cannot be read.
func storedSettings(rules *series.Rules) client.Settings {
	settings := client.Settings{Target: rules.Target, Issuer: rules.Issuer}
	_ = compatjson.Unmarshal(rules.JSON, &settings)
	return settings
}

func wireState(c series.Condition) string {
	switch {
	case c.State.Halted():
		return client.Halted
	case c.Closed != "":
		return client.Closed
	}
	return string(c.State)
}

func wireSeries(v *query.SeriesView) client.Series {
	s := client.Series{
		Name: v.Name, Settings: storedSettings(v.Rules), Actions: client.NewActions(protocol.SeriesActions(v.Condition)...),
		State: wireState(v.Condition), Reason: optional(strings.Trim(v.Reason+"; "+v.Closed, "; ")), MovingTo: v.NextTarget, FormerTargets: v.Former,
		Counts: map[client.Status]int64{}, Warnings: v.Warnings, WarningCodes: v.WarningCodes, ArchivedBefore: v.ArchivedBefore,
		Reconciliation: wireReconciliation(v),
		QueuedSince:    optional(v.QueuedSince), OpenSince: optional(v.OpenSince), Released: v.Released, Undelivered: v.Undelivered, Entries: v.Entries,
	}
	if v.State.Halted() {
		s.HaltCode = new(string(v.State))
	}
	for _, status := range document.Statuses() {
		s.Counts[client.Status(status)] = v.Counts[status]
	}
	for _, c := range v.Counters {
		s.Counters = append(s.Counters, wireCounter(v.Series, c))
	}
	return s
}

func wireReconciliation(v *query.SeriesView) *client.Reconciliation {
	record := v.Reconciliation
	if record == nil {
		return nil
	}
	r := &client.Reconciliation{
		Actor: record.Actor, RequestedAt: record.RequestedAt, Obstacle: optional(record.Obstacle),
		Restored: record.Restored, External: record.External, Requeued: record.Requeued, Released: record.Released,
		Changes: record.Changes, Problems: record.Problems, Acknowledged: record.Acknowledged,
	}
	switch {
	case !record.FinishedAt.IsZero():
		r.State, r.FinishedAt = client.ReconcileFinished, &record.FinishedAt
	case v.ReconcileDue.IsZero():
		r.State = client.ReconcileStopped
	case record.Runner == 0:
		r.State, r.StartsAt = client.ReconcileWaiting, &v.ReconcileDue
	default:
		r.State = client.ReconcileRunning
	}
	return r
}

func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
