package api

import (
	"io"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/gapless/gapless/client"
)

// answerOptions are the rules of encoding/json, except that an empty list or map is never null.
var answerOptions = json.JoinOptions(
	jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), json.FormatNilSliceAsNull(false), json.FormatNilMapAsNull(false),
	json.WithMarshalers(json.MarshalToFunc(marshalUBLTR)),
)

// marshalUBLTR keeps null lists. A series stores them as given, so putting [] back would count as a change of its settings.
func marshalUBLTR(encoder *jsontext.Encoder, settings client.UBLTR) error {
	type plain client.UBLTR
	return json.MarshalEncode(encoder, plain(settings), json.FormatNilSliceAsNull(true))
}

// answerFormats has "json" for the types that end in +json. JSONBody reads the requests.
func answerFormats() map[string]huma.Format {
	return map[string]huma.Format{jsonType: {Marshal: writeAnswer}, "json": {Marshal: writeAnswer}}
}

func writeAnswer(out io.Writer, value any) error {
	encoded, err := json.Marshal(value, answerOptions)
	if err == nil {
		_, err = out.Write(append(encoded, '\n'))
	}
	return err
}
