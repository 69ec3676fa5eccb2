// Package api is the HTTP interface. It parses, calls the engine and prints.
package api

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"log/slog"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/engine"
	"github.com/gapless/gapless/internal/fault"
)

const (
	seriesPath   = "/v1/series/{series}"
	documentPath = seriesPath + "/documents/{key}"
)

// Options configure the handler.
type Options struct {
	// Token admits a request, and Actor is the name that its actions are recorded under.
	Token, Actor string
	Version      string
	Log          *slog.Logger
}

// Handler serves the API.
type Handler struct {
	engine    *engine.Engine
	options   Options
	tokenHash [sha256.Size]byte
	mux       *http.ServeMux
	api       huma.API

	// waits ends when the node stops.
	waits    context.Context //nolint:containedctx // it is the handler's lifetime, not a request's
	endWaits context.CancelFunc
}

// New returns the handler of a node.
func New(e *engine.Engine, options Options) *Handler {
	h := &Handler{engine: e, options: options, tokenHash: sha256.Sum256([]byte(options.Token)), mux: http.NewServeMux()}
	h.waits, h.endWaits = context.WithCancel(context.Background())

	config := huma.DefaultConfig("gapless", options.Version)
	config.Info.Description = "Consecutive numbers for legal documents, with no duplicate and no gap."
	// No $schema members in answers, and no page that loads scripts from elsewhere.
	config.CreateHooks, config.DocsPath, config.SchemasPath = nil, "", ""
	config.RejectUnknownQueryParameters = true
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	h.api = humago.New(h.mux, config)

	h.addHealthRoutes()
	h.addSubmitRoutes()
	h.addDocumentRoutes()
	h.addActionRoutes()
	h.addSeriesRoutes()
	h.addRegisterRoutes()

	// What struct tags cannot say.
	schemas := config.Components.Schemas.Map()
	schemas["Submission"].Properties["payload"].Type = "object"
	schemas["Amendment"].Properties["payload"].Type = "object"
	schemas["Settings"].AdditionalProperties = true
	return h
}

// EndWaits answers every request that is waiting for a document, so that the server can stop.
func (h *Handler) EndWaits() { h.endWaits() }

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if strings.HasPrefix(r.URL.Path, "/v1") && !h.admits(r) {
		w.Header().Set("WWW-Authenticate", "Bearer")
		writeProblem(w, newProblem(fault.Unauthorized, "the request needs a valid token, as in Authorization: Bearer TOKEN"))
		return
	}
	r = withSlashKeyMarked(r)
	if _, pattern := h.mux.Handler(r); pattern == "" {
		h.refuseRoute(w, r)
		return
	}
	h.mux.ServeHTTP(w, r)
}

func (h *Handler) admits(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	hash := sha256.Sum256([]byte(token))
	return strings.EqualFold(scheme, "Bearer") && token != "" && subtle.ConstantTimeCompare(hash[:], h.tokenHash[:]) == 1
}

// refuseRoute stands in for the mux, whose 404 and 405 are plain text.
func (h *Handler) refuseRoute(w http.ResponseWriter, r *http.Request) {
	refusal := newProblem(fault.NotFound, "there is no such route; /openapi.json lists them, and a key in a path must be percent-encoded")
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut} {
		other := *r
		other.Method = method
		if _, pattern := h.mux.Handler(&other); pattern != "" {
			w.Header().Add("Allow", method)
			refusal = newProblem(fault.WrongMethod, "this route does not take "+r.Method)
		}
	}
	writeProblem(w, refusal)
}

func (h *Handler) act(reason string) document.Act {
	return document.Act{Actor: h.options.Actor, Reason: reason}
}

// route describes an operation for the OpenAPI file.
type route struct {
	method, path string
	id, summary  string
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

// add registers a route, and turns its handler's errors into problems.
func add[In, Out any](h *Handler, r route, handle func(context.Context, *In) (*Out, error)) *huma.Operation {
	operation := huma.Operation{Method: r.method, Path: r.path, OperationID: r.id, Summary: r.summary, DefaultStatus: r.status}
	if strings.HasPrefix(r.path, "/v1") {
		operation.Security = []map[string][]string{{"token": {}}}
		operation.Errors = []int{http.StatusUnauthorized, http.StatusNotFound, http.StatusServiceUnavailable}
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
		operation.RequestBody.Content = map[string]*huma.MediaType{"application/json": {Schema: schema}}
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
	add(h, route{method: http.MethodGet, path: "/readyz", id: "ready", summary: "Whether the database answers"},
		func(ctx context.Context, _ *struct{}) (*reply[health], error) {
			return &reply[health]{health{"ok"}}, h.engine.Ready(ctx)
		})
}

// answersWith describes a body that huma does not encode.
func answersWith(operation *huma.Operation, schemaType string, mediaTypes ...string) {
	response := &huma.Response{Description: http.StatusText(http.StatusOK), Content: map[string]*huma.MediaType{}}
	for _, mediaType := range mediaTypes {
		response.Content[mediaType] = &huma.MediaType{Schema: &huma.Schema{Type: schemaType}}
	}
	operation.Responses[strconv.Itoa(http.StatusOK)] = response
}
