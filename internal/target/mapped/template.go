package mapped

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"cel.dev/cel-go/common/types/ref"
	"golang.org/x/net/http/httpguts"
)

// template is text with {{ expressions }}.
type template []piece

// piece is a text, and the value that follows it, if any.
type piece struct {
	text  string
	value *expression
}

func (c *compiler) template(place string, s scope, text string) (t template) {
	for {
		before, rest, opened := strings.Cut(text, "{{")
		if !opened {
			return append(t, piece{text: before})
		}
		end := endOfExpression(s, rest)
		if end < 0 || strings.TrimSpace(rest[:end]) == "" {
			c.fail(place, "{{ needs an expression, and then }}")
			return nil
		}
		t = append(t, piece{before, c.expression(place, source{scope: s, text: strings.TrimSpace(rest[:end])})})
		text = rest[end+len("}}"):]
	}
}

// endOfExpression passes over a }} that belongs to the expression, as in a nested map.
func endOfExpression(s scope, text string) int {
	const maxTries = 8
	first := strings.Index(text, "}}")
	for end, tries := first, 0; end >= 0 && tries < maxTries; tries++ {
		if _, err := (source{scope: s, text: strings.TrimSpace(text[:end])}).compile(); err == nil {
			return end
		}
		next := strings.Index(text[end+1:], "}}")
		if next < 0 {
			break
		}
		end += 1 + next
	}
	return first
}

// writer appends a value, escaped for its place.
type writer func(to *strings.Builder, value ref.Val) error

func (t template) fill(ctx context.Context, v variables, write writer) (string, error) {
	var filled strings.Builder
	for _, p := range t {
		filled.WriteString(p.text)
		if p.value == nil {
			continue
		}
		value, err := p.value.value(ctx, v)
		if err == nil {
			err = p.value.failure(write(&filled, value))
		}
		if err == nil && filled.Len() > maxBuilt {
			err = p.value.failure(errTooLarge)
		}
		if err != nil {
			return "", err
		}
	}
	return filled.String(), nil
}

// writePlain is for a text that is escaped as a whole afterwards, or is a body by itself.
func writePlain(to *strings.Builder, value ref.Val) error {
	text, err := textOf(value)
	to.WriteString(text)
	return err
}

func writeURL(to *strings.Builder, value ref.Val) error {
	text, err := textOf(value)
	switch {
	case strings.Contains(to.String(), "?"):
		to.WriteString(url.QueryEscape(text))
	case err == nil && strings.Trim(text, ".") == "" && len(text) <= len("..") && strings.HasSuffix(to.String(), "/"):
		return errors.New("a value is empty or only dots, and so would lead to another path")
	default:
		to.WriteString(url.PathEscape(text))
	}
	return err
}

func writeHeader(to *strings.Builder, value ref.Val) error {
	text, err := textOf(value)
	if !httpguts.ValidHeaderFieldValue(text) {
		return errors.New("a value has a line break, or another character that a header cannot hold")
	}
	to.WriteString(text)
	return err
}
