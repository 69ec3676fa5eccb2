package message

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/gapless/gapless/internal/personal"
	"github.com/gapless/gapless/internal/strictjson"
)

var errUnsealable = errors.New("its payload has a repeated member or text that is not UTF-8, so its personal fields cannot be sealed")

// Seal seals the personal fields in a message's payload, given each series' marks, and changes no other byte.
// What is not a message stays as it is, and becomes a dead letter.
func Seal(message []byte, marks map[string]*personal.Marks, seal func([]byte) (string, error)) ([]byte, error) {
	var given struct {
		Series  text           `json:"series"`
		Payload jsontext.Value `json:"payload"`
	}
	readable := json.Unmarshal(bytes.TrimPrefix(message, byteOrderMark), &given, strictjson.Tolerant) == nil
	if !readable || given.Payload.Kind() != '{' {
		return message, nil
	}
	sealed, err := marks[string(given.Series)].Seal(given.Payload, seal)
	if err != nil {
		return nil, errUnsealable // the cause may quote the payload
	}
	return bytes.ReplaceAll(message, given.Payload, sealed), nil
}
