// Package api is the HTTP interface. It parses, calls a service and prints.
package api

import (
	"context"
	"log/slog"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/archive"
	"github.com/gapless/gapless/internal/attention"
	"github.com/gapless/gapless/internal/audit"
	"github.com/gapless/gapless/internal/catalog"
	"github.com/gapless/gapless/internal/claims"
	"github.com/gapless/gapless/internal/conform"
	"github.com/gapless/gapless/internal/definitions"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/httpserve"
	"github.com/gapless/gapless/internal/importer"
	"github.com/gapless/gapless/internal/inbox"
	"github.com/gapless/gapless/internal/intake"
	"github.com/gapless/gapless/internal/keys"
	"github.com/gapless/gapless/internal/query"
	"github.com/gapless/gapless/internal/reconcile"
	"github.com/gapless/gapless/internal/repair"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/telemetry"
	"github.com/gapless/gapless/internal/tokens"
)

const (
	jsonType     = "application/json"
	seriesPath   = "/v1/series/{series}"
	documentPath = seriesPath + "/documents/{key}"
)

// Services are what the routes call.
type Services struct {
	Intake    *intake.Service
	Repair    *repair.Service
	Reconcile *reconcile.Service
	Importer  *importer.Service
	Catalog   *catalog.Service
	Inbox     *inbox.Service
	Query     *query.Service
	Audit     *audit.Service
	Archive   *archive.Service
	Conform   *conform.Service
	Attention *attention.Service
	// Store is only asked whether it takes writes.
	Store *store.Store

	Tokens      *tokens.Service
	Keys        *keys.Service
	Definitions *definitions.Service
	Claims      *claims.Service

	Metrics *telemetry.Metrics
	Tracer  *telemetry.Tracer
	Version string
	Log     *slog.Logger
}

// Handler serves the API.
type Handler struct {
	Services
	mux    *http.ServeMux
	api    huma.API
	limits limits

	// waits ends when the node stops.
	waits    context.Context //nolint:containedctx // it is the handler's lifetime, not a request's
	endWaits context.CancelFunc
}

// New returns the handler of a node.
func New(services Services) *Handler {
	h := &Handler{Services: services, mux: http.NewServeMux(), limits: newLimits()}
	h.waits, h.endWaits = context.WithCancel(context.Background())

	h.api = humago.New(h.mux, newConfig(h.Version))

	h.addHealthRoutes()
	h.addSubmitRoutes()
	h.addDocumentRoutes()
	h.addActionRoutes()
	h.addSeriesRoutes()
	h.addContentRoutes()
	h.addInvoiceRoutes()
	h.addRegisterRoutes()
	h.addMapRoutes()
	h.addExportRoutes()
	h.addLetterRoutes()
	h.addOverviewRoutes()
	h.addTargetRoutes()
	h.addArchiveRoute()
	h.addSinkRoutes()
	h.addTokenRoutes()
	h.addKeyRoutes()
	h.addClaimRoutes()
	completeDescription(h.api.OpenAPI())
	return h
}

// EndWaits answers every request that is waiting for a document, so that the server can stop.
func (h *Handler) EndWaits() { h.endWaits() }

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	// A browser that opens a document runs nothing in it, not even a stylesheet.
	w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:")
	if r.ContentLength != 0 {
		// A route that reads the body moves this. Otherwise it bounds the server's own wait for the body's end.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyGrace))
	}
	serve := h.route
	if needsToken(r.URL.Path) {
		serve = h.admit
	}
	httpserve.Serve(w, r, h.Log, serve, func(w http.ResponseWriter, _ *http.Request) {
		writeProblem(w, newProblem(fault.Internal, serverFailed))
	})
}

func needsToken(path string) bool { return strings.HasPrefix(path, "/v1") || path == metricsPath }

func (h *Handler) route(w http.ResponseWriter, r *http.Request) {
	r = withSlashKeyMarked(r)
	if _, pattern := h.mux.Handler(r); pattern == "" {
		h.refuseRoute(w, r)
		return
	}
	h.mux.ServeHTTP(w, r)
}

// refuseRoute stands in for the mux, whose 404 and 405 are plain text.
func (h *Handler) refuseRoute(w http.ResponseWriter, r *http.Request) {
	refusal := newProblem(fault.NotFound, "there is no such route; /openapi.json lists them, and a key in a path must be percent-encoded")
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
		other := *r
		other.Method = method
		if _, pattern := h.mux.Handler(&other); pattern != "" {
			w.Header().Add("Allow", method)
			refusal = newProblem(fault.WrongMethod, "this route does not accept "+r.Method)
		}
	}
	writeProblem(w, refusal)
}

func actOf(ctx context.Context, reason string) document.Act {
	return document.Act{Actor: visitOf(ctx).Name, Reason: reason}
}

// anyToken is the scope of a route that tells nothing about the installation.
const anyToken access.Scope = "any"

// route describes an operation for the OpenAPI file.
type route struct {
	method, path string
	id, summary  string
	// The token needs scope, or else orScope, in the path's series, or in all series if the path has none. With filters,
	// the handler keeps to the token's series itself. With forTenants it does so for a token that has a pattern.
	scope, orScope      access.Scope
	filters, forTenants bool
	// status is the usual one, 200 if unset, and also another that has the same body.
	status, also int
}

// reply is a JSON answer.
type reply[T any] struct {
	Body T
}

// replyWithStatus is a JSON answer whose status varies.
type replyWithStatus[T any] struct {
	Status int
	Body   T
}

func createdIf[T any](created bool, body T) *replyWithStatus[T] {
	if created {
		return &replyWithStatus[T]{http.StatusCreated, body}
	}
	return &replyWithStatus[T]{http.StatusOK, body}
}

// bytesReply is an answer that huma does not encode.
type bytesReply struct {
	ContentType string `header:"Content-Type"`
	Body        []byte
}

func converted[From, To any](list []From, convert func(From) To) []To {
	result := make([]To, len(list))
	for i, item := range list {
		result[i] = convert(item)
	}
	return result
}

// add registers a route, and turns its handler's errors into problems.
func add[In, Out any](h *Handler, r route, handle func(context.Context, *In) (*Out, error)) *huma.Operation {
	operation := huma.Operation{Method: r.method, Path: r.path, OperationID: r.id, Summary: r.summary, DefaultStatus: r.status}
	if needsToken(r.path) {
		if r.scope == "" {
			panic("api: route " + r.id + " has no scope")
		}
		for _, scope := range []access.Scope{r.scope, r.orScope} {
			if scope != "" {
				operation.Security = append(operation.Security, map[string][]string{"token": {string(scope)}})
			}
		}
		operation.Errors = []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusTooManyRequests, http.StatusServiceUnavailable}
		operation.Middlewares = huma.Middlewares{h.guard(r)}
	}
	if r.method != http.MethodGet {
		operation.Errors = append(operation.Errors, http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge)
	}
	body, hasBody := any(new(In)).(interface{ bodyType() reflect.Type })
	if hasBody {
		operation.RequestBody = &huma.RequestBody{}
	}
	operation.Responses = map[string]*huma.Response{}
	huma.Register(h.api, operation, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, h.problemFor(ctx, r.id, err)
		}
		return out, nil
	})
	// Described only now, since huma would otherwise read the body itself.
	if hasBody {
		schemas := h.api.OpenAPI().Components.Schemas
		schema := schemas.Schema(body.bodyType(), true, r.id)
		operation.RequestBody.Required = len(schemas.SchemaFromRef(schema.Ref).Required) > 0 || r.method == http.MethodPut
		operation.RequestBody.Content = map[string]*huma.MediaType{jsonType: {Schema: schema}}
	}
	if r.also != 0 {
		usual := operation.Responses[strconv.Itoa(r.status)]
		operation.Responses[strconv.Itoa(r.also)] = &huma.Response{Description: http.StatusText(r.also), Content: usual.Content}
	}
	return &operation
}

func (h *Handler) addHealthRoutes() {
	type health struct {
		Status string `json:"status"`
	}
	add(h, route{method: http.MethodGet, path: "/healthz", id: "health", summary: "Whether the process is up"},
		func(context.Context, *struct{}) (*reply[health], error) { return &reply[health]{health{"ok"}}, nil })
	add(h, route{method: http.MethodGet, path: "/readyz", id: "ready", summary: "Whether the database accepts writes"},
		func(ctx context.Context, _ *struct{}) (*reply[health], error) {
			return &reply[health]{health{"ok"}}, h.Store.CheckWrites(ctx)
		})
}
