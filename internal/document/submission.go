package document

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/vault"
)

// Limits on a submission.
const (
	MaxKeyBytes            = 200
	MaxPayloadDepth        = 64
	DefaultMaxPayloadBytes = 1 << 20
	MaxReasonLength        = 1000
)

// Submission is a producer's request for a document.
type Submission struct {
	Key           string
	Payload       []byte
	Priority      Priority
	Request       series.NumberRequest
	UUID          string
	CorrelationID string
	Traceparent   string
	// Visible are the series that the producer may know of.
	Visible series.Set
}

// Content is a submission that has the right shape, with its defaults and hashes.
type Content struct {
	Submission
	ContentHash []byte
	Fingerprint []byte
	// These depend on the series' settings, and are filled in once it has passed them.
	Form
	SearchTokens [][]byte
}

var traceparentPattern = regexp.MustCompile(`^00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$`)

// Traceparent drops a broken one, as the standard asks, since a trace is only an aid.
func Traceparent(given string) string {
	if given == "" || !traceparentPattern.MatchString(given) {
		return ""
	}
	return given
}

// Identifier gives submissions their identity within one installation.
type Identifier struct {
	Installation    uuid.UUID
	Keyring         *vault.Keyring
	MaxPayloadBytes int
}

// DerivedUUID is the UUID of a document whose producer gave none. A replay after a restore gets the same one.
func (i Identifier) DerivedUUID(seriesName, key string) string {
	return uuid.NewSHA1(i.Installation, []byte(seriesName+"\x00"+key)).String()
}

// Identify checks what needs no settings, so that the result stays the same for as long as the installation lives.
func (i Identifier) Identify(seriesName string, s Submission) (Content, error) {
	if err := cmp.Or(s.CheckFields(), i.CheckShape(s.Payload)); err != nil {
		return Content{}, err
	}
	canonical, err := canonicalPayload(s.Payload)
	if err != nil {
		return Content{}, err
	}
	s.Priority = cmp.Or(s.Priority, Normal)
	s.Traceparent = Traceparent(s.Traceparent)
	s.UUID = strings.ToLower(s.UUID)
	if s.UUID == "" {
		s.UUID = i.DerivedUUID(seriesName, s.Key)
	}
	content := Content{Submission: s, ContentHash: i.contentHash(seriesName, s.Key, canonical)}
	content.Fingerprint = i.Fingerprint(content.ContentHash, s.Request, s.UUID)
	return content, nil
}

// Fingerprint tells a repeat from another submission. A revision without content has none.
func (i Identifier) Fingerprint(contentHash []byte, request series.NumberRequest, uuid string) []byte {
	if len(contentHash) == 0 {
		return nil
	}
	return i.Keyring.Hash(contentHash, "fingerprint", request.Date, request.Prefix, uuid)
}

// WithOwnDate extends the fingerprint of a submission without a date, whose file has given it one. The first part stays
// as it is, so that a repeat does not depend on the settings. The second lets the audit check the date.
func (i Identifier) WithOwnDate(contentHash []byte, request series.NumberRequest, uuid string) []byte {
	return append(i.Fingerprint(contentHash, series.NumberRequest{Prefix: request.Prefix}, uuid), i.Fingerprint(contentHash, request, uuid)...)
}

// IsRepeat compares as much of two fingerprints as both have. The archive keeps only the start of one. A key that was
// imported or cancelled ahead has none, which stands for whatever arrives.
func IsRepeat(stored, arriving []byte) bool {
	return bytes.HasPrefix(arriving, stored) || bytes.HasPrefix(stored, arriving)
}

// Matches reports whether a payload has a content hash.
func (i Identifier) Matches(contentHash []byte, seriesName, key string, payload []byte) bool {
	canonical, err := canonicalPayload(payload)
	return err == nil && bytes.Equal(contentHash, i.contentHash(seriesName, key, canonical))
}

func (i Identifier) contentHash(seriesName, key string, canonical []byte) []byte {
	return i.Keyring.Hash(canonical, "content", seriesName, key)
}

// CheckFields checks all but the payload.
func (s Submission) CheckFields() error {
	switch {
	case s.Priority != "" && s.Priority != Interactive && s.Priority != Normal && s.Priority != Bulk:
		return fault.New(fault.Invalid, "priority must be interactive, normal or bulk")
	case s.Request.Date != "" && !series.ValidDate(s.Request.Date):
		return fault.New(fault.Invalid, "issue_date must be a date written YYYY-MM-DD")
	case s.UUID != "" && (len(s.UUID) != len(uuid.Nil.String()) || uuid.Validate(s.UUID) != nil):
		return fault.New(fault.Invalid, "uuid must be 32 hexadecimal digits in groups of 8-4-4-4-12")
	}
	return cmp.Or(CheckKey(s.Key), checkText("correlation_id", s.CorrelationID), checkText("prefix", s.Request.Prefix))
}

// CheckKey refuses what cannot be a key.
func CheckKey(key string) error {
	if key == "" {
		return fault.New(fault.Invalid, "key is required")
	}
	return checkText("key", key)
}

func checkText(name, text string) error {
	switch {
	case len(text) > MaxKeyBytes:
		return fault.New(fault.Invalid, "%s has %d bytes; the limit is %d", name, len(text), MaxKeyBytes)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return fault.New(fault.Invalid, "%s must be UTF-8 without control characters", name)
	}
	return nil
}

// Check refuses a reason that the register cannot take.
func (a Act) Check(reasonRequired bool) error {
	switch {
	case reasonRequired && strings.TrimSpace(a.Reason) == "":
		return fault.New(fault.Invalid, "reason is required; it goes into the register")
	case utf8.RuneCountInString(a.Reason) > MaxReasonLength:
		return fault.New(fault.Invalid, "reason has %d characters; the limit is %d", utf8.RuneCountInString(a.Reason), MaxReasonLength)
	case !utf8.ValidString(a.Reason) || strings.ContainsFunc(a.Reason, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }):
		return fault.New(fault.Invalid, "reason must be UTF-8 without control characters")
	}
	return nil
}

// CheckShape refuses a payload that is too large, too deep or no object, without looking at all of it.
func (i Identifier) CheckShape(payload []byte) error {
	switch kind := jsontext.Value(payload).Kind(); {
	case len(payload) > i.MaxPayloadBytes:
		return fault.New(fault.TooLarge, "payload has %d bytes; the limit is %d", len(payload), i.MaxPayloadBytes)
	case len(payload) == 0 || kind == 'n':
		return fault.New(fault.Invalid, "payload is required")
	case kind != '{':
		return fault.New(fault.Invalid, "payload must be a JSON object")
	case tooDeep(payload):
		return fault.New(fault.Invalid, "payload is nested deeper than the limit of %d levels", MaxPayloadDepth)
	}
	return nil
}

// canonicalPayload is RFC 8785's form, except that numbers stay as written: 1.0 and 1.00 are different amounts on paper.
func canonicalPayload(payload []byte) ([]byte, error) {
	canonical, err := jsontext.AppendFormat(nil, payload, jsontext.ReorderRawObjects(true))
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !malformed:
		return canonical, err
	case errors.Is(err, jsontext.ErrDuplicateName):
		return nil, fault.New(fault.Invalid, "payload%s appears twice", syntax.JSONPointer)
	default:
		return nil, fault.New(fault.Invalid, "payload%s is not valid JSON in UTF-8, at byte %d of the payload", syntax.JSONPointer, syntax.ByteOffset)
	}
}

func tooDeep(payload []byte) bool {
	if bytes.Count(payload, []byte("{"))+bytes.Count(payload, []byte("[")) <= MaxPayloadDepth {
		return false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(payload), jsontext.AllowDuplicateNames(true))
	for decoder.StackDepth() <= MaxPayloadDepth {
		if _, err := decoder.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

// SearchToken is a term's entry in the blind index.
func (i Identifier) SearchToken(seriesName string, term series.Term) []byte {
	const tokenBytes = 16
	return i.Keyring.Hash([]byte(term.Text), "search", seriesName, term.Field)[:tokenBytes]
}

// SearchTokens are a payload's entries in the blind index.
func (i Identifier) SearchTokens(rules *series.Rules, payload []byte) (tokens [][]byte) {
	for _, term := range rules.Terms(payload) {
		tokens = append(tokens, i.SearchToken(rules.Name, term))
	}
	return tokens
}
