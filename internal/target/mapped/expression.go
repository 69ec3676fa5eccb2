package mapped

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	lru "github.com/hashicorp/golang-lru/v2"
)

// scope says which variables an expression has. One about a reply never has the secrets, so that none can end up in a document.
type scope struct {
	call    string
	ofReply bool
}

// The calls, as the settings name them.
const (
	sendCall     = "send"
	lookupCall   = "lookup"
	byNumberCall = "lookup_by_number"
	revokeCall   = "revoke"
	loginCall    = "login"
)

// documentFields are what each call knows of the document. All are texts, but for the payload.
var documentFields = map[string][]string{
	sendCall: strings.Fields(`series issuer number uuid issue_date content_hash correlation_id payload xml kind
		sender_tax_id recipient_tax_id alias email`),
	lookupCall:   {"issuer", "uuid"},
	byNumberCall: {"issuer", "number"},
	revokeCall:   {"number", "uuid", "kind"},
}

var environments sync.Map

func (s scope) environment() (*cel.Env, error) {
	if known, _ := environments.Load(s); known != nil {
		return known.(*cel.Env), nil //nolint:forcetypeassert // it holds nothing else
	}
	options := functions()
	for _, field := range documentFields[s.call] {
		kind := cel.StringType
		if field == "payload" {
			kind = cel.DynType
		}
		options = append(options, cel.Variable("document."+field, kind))
	}
	texts := cel.MapType(cel.StringType, cel.StringType)
	if s.call == revokeCall {
		options = append(options, cel.Variable("reason", cel.StringType))
	}
	if s.ofReply {
		options = append(append(options, declareXPath()...), cel.Variable("reply.status", cel.IntType), cel.Variable("reply.headers", texts),
			cel.Variable("reply.text", cel.StringType), cel.Variable("reply.json", cel.DynType), cel.Variable("reply.xml", xmlReplyType))
	} else {
		options = append(options, cel.Variable("secrets", texts), cel.Variable("session", cel.StringType))
	}
	environment, err := cel.NewEnv(options...)
	if err == nil {
		environments.Store(s, environment)
	}
	return environment, err
}

// costLimit is enough to build a body from a payload of 10,000 lines.
const costLimit = 1_000_000

// bySize charges a call for what it reads and builds, where CEL would count it as one step.
type bySize struct{}

func (bySize) CallCost(_, _ string, args []ref.Val, result ref.Val) *uint64 {
	var cost uint64
	for _, v := range append(slices.Clip(args), result) {
		switch value := v.(type) {
		case types.String:
			cost += uint64(len(value)) >> 8
		case types.Bytes:
			cost += uint64(len(value)) >> 8
		case markup:
			cost += uint64(len(value.value)) >> 8
		case xmlReply:
			cost += 1000
		}
	}
	if cost == 0 {
		return nil
	}
	return &cost
}

// expression knows its place in the settings. The nil one was left out.
type expression struct {
	place   string
	program cel.Program
}

type source struct {
	scope
	text    string
	boolean bool
}

// programs are shared, since thousands of targets may have the same settings but for their secrets.
var programs, _ = lru.New[source, cel.Program](10_000)

func (s source) compile() (cel.Program, error) {
	if program, known := programs.Get(s); known {
		return program, nil
	}
	environment, err := s.environment()
	if err != nil {
		return nil, err
	}
	checked, issues := environment.Compile(s.text)
	if issues.Err() != nil {
		return nil, s.describe(issues)
	}
	if result := checked.OutputType(); s.boolean && result != cel.BoolType && result != cel.DynType {
		return nil, fmt.Errorf("it must be true or false, and is of the type %s", result)
	}
	if err := checkXPaths(checked); err != nil {
		return nil, err
	}
	program, err := environment.Program(checked, cel.CustomDecorator(withExactOperands), cel.CostTracking(bySize{}), cel.CostLimit(costLimit), cel.InterruptCheckFrequency(100))
	if err == nil {
		programs.Add(s, program)
	}
	return program, err
}

func (s source) describe(issues *cel.Issues) error {
	first := issues.Errors()[0]
	message, _, _ := strings.Cut(first.Message, " (in container")
	switch {
	case strings.HasSuffix(message, "reference to 'document'") && documentFields[s.call] != nil:
		message = "in this call, document has only " + strings.Join(documentFields[s.call], ", ")
	case strings.HasSuffix(message, "reference to 'reply'") && s.ofReply:
		message = "reply has only status, headers, text, json and xml"
	}
	return fmt.Errorf("%s (line %d, column %d of the expression)", message, first.Location.Line(), first.Location.Column()+1)
}

// variables are by their full names. A function stands for a value that is worked out when it is first needed.
type variables = map[string]any

func (e *expression) value(ctx context.Context, v variables) (ref.Val, error) {
	result, _, err := e.program.ContextEval(ctx, v)
	if err != nil {
		return nil, e.failure(err)
	}
	return result, nil
}

// evaluationError has a place that is safe to log, and a cause that may quote a value.
type evaluationError struct {
	place string
	cause error
}

func (e *evaluationError) Error() string { return e.place + ": " + e.cause.Error() }

func (e *expression) failure(err error) error {
	if err == nil {
		return nil
	}
	return &evaluationError{e.place, err}
}

// text is empty for null, and if the expression was left out.
func (e *expression) text(ctx context.Context, v variables) (string, error) {
	if e == nil {
		return "", nil
	}
	result, err := e.value(ctx, v)
	if err != nil || result == types.NullValue {
		return "", err
	}
	text, err := textOf(result)
	return text, e.failure(err)
}

func (e *expression) holds(ctx context.Context, v variables) (bool, error) {
	result, err := e.value(ctx, v)
	if _, boolean := result.(types.Bool); err == nil && !boolean {
		err = e.failure(errors.New("it is neither true nor false"))
	}
	return result == types.True, err
}

// compiler keeps the first error, so that its callers need not check each.
type compiler struct {
	secrets  map[string]string
	hasLogin bool
	err      error
}

func (c *compiler) fail(place, format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf("%s: %s", place, fmt.Sprintf(format, args...))
	}
}

var (
	secretUse  = regexp.MustCompile(`(?:^|[^\w."'])secrets\.(\w+)`)
	sessionUse = regexp.MustCompile(`(?:^|[^\w."'])session(?:$|[^\w"'])`)
)

func (c *compiler) expression(place string, s source) *expression {
	if s.text == "" {
		return nil
	}
	program, err := s.compile()
	if err != nil {
		c.fail(place, "%v", err)
	}
	for _, use := range secretUse.FindAllStringSubmatch(s.text, -1) {
		if _, known := c.secrets[use[1]]; !known {
			c.fail(place, "secrets has no %s", use[1])
		}
	}
	if !s.ofReply && sessionUse.MatchString(s.text) && (!c.hasLogin || s.call == loginCall) {
		c.fail(place, "there is a session only after a login")
	}
	return &expression{place, program}
}
