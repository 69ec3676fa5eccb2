package ubltr

import (
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// date is written as 2026-12-25, so dates compare as strings.
type date string

// clock is a time of day, written as 14:30:05.
type clock string

// sealedPrefix starts a field that a producer has sealed. Personal ones are opened before they come here.
const sealedPrefix = "enc:v1:"

// GİB refuses any document or reference dated before this.
const earliestDate = "2005-01-01"

func readScalar(s *shape, token jsontext.Token, into reflect.Value) *refusal {
	kind, text := token.Kind(), token.String()
	if kind == '"' && strings.TrimSpace(text) == "" {
		return nil
	}
	var bad *refusal
	switch s.form {
	case boolForm:
		if text != "true" && text != "false" {
			return refuse("", "must be true or false")
		}
		into.SetBool(text == "true")
		return nil
	case decimalForm:
		target, _ := reflect.TypeAssert[*figure](into.Addr())
		return target.parse(text)
	case dateForm:
		bad = checkDate(text)
	case timeForm:
		text, bad = fullTime(text)
	default:
		bad = checkText(s, kind, text)
	}
	into.SetString(text)
	return bad
}

func checkDate(text string) *refusal {
	if _, err := time.Parse(time.DateOnly, text); err != nil {
		return refuse("", "must be a date such as 2026-12-25")
	}
	if text < earliestDate {
		return refuse("", "must not be before %s", earliestDate)
	}
	return nil
}

func fullTime(text string) (string, *refusal) {
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if parsed, err := time.Parse(layout, text); err == nil {
			return parsed.Format(time.TimeOnly), nil
		}
	}
	return "", refuse("", "must be a time such as 14:30:05")
}

func checkText(s *shape, kind jsontext.Kind, text string) *refusal {
	switch {
	case kind == '0' && s.digits > 0:
		if len(text) < s.digits || !allDigits(text) {
			return refuse("", "must be a string: this JSON number may have lost a leading zero or a digit")
		}
	case kind != '"':
		return refuse("", "must be a string")
	}
	if strings.HasPrefix(text, sealedPrefix) {
		return refuse("", "is sealed; only personal fields may be, each by itself")
	}
	if len(text) > s.length && utf8.RuneCountInString(text) > s.length {
		return refuse("", "is longer than the limit of %d characters", s.length)
	}
	for _, c := range text {
		if c < ' ' && c != '\t' && c != '\n' && c != '\r' || c == 0xFFFE || c == 0xFFFF {
			return refuse("", "has the character %U, which XML cannot hold", c)
		}
	}
	return nil
}

func allDigits(text string) bool {
	return !strings.ContainsFunc(text, func(c rune) bool { return c < '0' || c > '9' })
}
