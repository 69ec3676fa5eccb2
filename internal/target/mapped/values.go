package mapped

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"
)

// opaque is a value of ours that CEL only passes to functions.
type opaque[T any] struct {
	kind  *types.Type
	value T
}

func (o opaque[T]) Type() ref.Type { return o.kind }
func (o opaque[T]) Value() any     { return o.value }
func (o opaque[T]) Equal(ref.Val) ref.Val {
	return types.NewErr("a value of the type %s cannot be compared", o.kind.TypeName())
}

func (o opaque[T]) ConvertToNative(reflect.Type) (any, error) { return nil, errors.ErrUnsupported }

func (o opaque[T]) ConvertToType(to ref.Type) ref.Val {
	if to == types.TypeType {
		return o.kind
	}
	return types.NewErr("a value of the type %s cannot be converted", o.kind.TypeName())
}

// markup is XML that a template inserts as it is.
type markup = opaque[string]

var markupType = types.NewOpaqueType("markup")

// exact is a number as it was written: 1.10 stays 1.10.
type exact struct {
	opaque[decimal.Decimal]
	text string
}

var exactType = types.NewObjectType("decimal", traits.AdderType, traits.SubtractorType, traits.MultiplierType, traits.DividerType, traits.NegatorType, traits.ComparerType)

// maxDigits bounds a decimal's length and its exponent, and so the time that arithmetic takes.
const maxDigits = 100

func parseExact(text string) ref.Val {
	if len(text) > maxDigits {
		return types.NewErr("a number has more than %d digits", maxDigits)
	}
	value, err := decimal.NewFromString(text)
	if err != nil || max(value.Exponent(), -value.Exponent()) > maxDigits {
		return types.NewErr("a text is not a decimal of at most %d digits", maxDigits)
	}
	if jsontext.Value(text).Kind() != '0' || !jsontext.Value(text).IsValid() {
		text = value.StringFixed(max(0, -value.Exponent()))
	}
	return exact{opaque[decimal.Decimal]{exactType, value}, text}
}

func exactOf(value decimal.Decimal) ref.Val {
	return parseExact(value.StringFixed(max(0, -value.Exponent())))
}

func toExact(v ref.Val) ref.Val {
	text, err := textOf(v)
	if err != nil {
		return types.WrapErr(err)
	}
	return parseExact(text)
}

func (e exact) with(other ref.Val, combine func(a, b decimal.Decimal) ref.Val) ref.Val {
	if other.Type() == types.StringType {
		return types.MaybeNoSuchOverloadErr(other)
	}
	operand, is := toExact(other).(exact)
	if !is {
		return types.MaybeNoSuchOverloadErr(other)
	}
	return combine(e.value, operand.value)
}

func (e exact) Add(other ref.Val) ref.Val {
	return e.with(other, func(a, b decimal.Decimal) ref.Val { return exactOf(a.Add(b)) })
}

func (e exact) Subtract(other ref.Val) ref.Val {
	return e.with(other, func(a, b decimal.Decimal) ref.Val { return exactOf(a.Sub(b)) })
}

func (e exact) Multiply(other ref.Val) ref.Val {
	return e.with(other, func(a, b decimal.Decimal) ref.Val { return exactOf(a.Mul(b)) })
}

func (e exact) Divide(other ref.Val) ref.Val {
	return e.with(other, func(a, b decimal.Decimal) ref.Val {
		if b.IsZero() {
			return types.NewErr("division by zero")
		}
		return parseExact(a.DivRound(b, 20).String())
	})
}

func (e exact) Negate() ref.Val { return exactOf(e.value.Neg()) }

func (e exact) Compare(other ref.Val) ref.Val {
	return e.with(other, func(a, b decimal.Decimal) ref.Val { return types.Int(a.Cmp(b)) })
}

func (e exact) Equal(other ref.Val) ref.Val { return types.Bool(e.Compare(other) == types.IntZero) }

// wholeOrExact is for a reply, whose whole numbers are mostly codes. In a payload, 150 is as much an amount as 150.00.
func wholeOrExact(text string) ref.Val {
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return types.Int(whole)
	}
	return parseExact(text)
}

// fromJSON is an error value for anything but one JSON value.
func fromJSON(content []byte, number func(string) ref.Val) ref.Val {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(bytes.TrimPrefix(content, []byte("\uFEFF"))))
	value, err := readJSON(decoder, number)
	if _, end := decoder.ReadToken(); err != nil || !errors.Is(end, io.EOF) {
		return types.NewErr("it is not JSON")
	}
	return value
}

func readJSON(decoder *jsontext.Decoder, number func(string) ref.Val) (ref.Val, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	var items []ref.Val
	switch token.Kind() {
	case '"':
		return types.String(token.String()), nil
	case 't', 'f':
		return types.Bool(token.Bool()), nil
	case 'n':
		return types.NullValue, nil
	case '0':
		return number(token.String()), nil
	}
	isList := token.Kind() == '['
	for kind := decoder.PeekKind(); kind != ']' && kind != '}'; kind = decoder.PeekKind() {
		item, err := readJSON(decoder, number)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if _, err = decoder.ReadToken(); isList || err != nil {
		return types.NewRefValList(types.DefaultTypeAdapter, items), err
	}
	members := make(map[ref.Val]ref.Val, len(items)/2)
	for pair := range slices.Chunk(items, 2) {
		members[pair[0]] = pair[1]
	}
	return types.NewRefValMap(types.DefaultTypeAdapter, members), nil
}

// maxBuilt bounds what expressions can build, which may refer to one large value many times.
const maxBuilt = 64 << 20

var errTooLarge = fmt.Errorf("the result is larger than the limit of %d MiB", maxBuilt>>20)

// appendJSON writes an object's members in order of name, so that every attempt carries the same bytes.
func appendJSON(to []byte, v ref.Val) (_ []byte, err error) {
	if len(to) > maxBuilt {
		return nil, errTooLarge
	}
	switch value := v.(type) {
	case types.Null:
		return append(to, "null"...), nil
	case types.String:
		return jsontext.AppendQuote(to, value)
	case types.Bytes:
		return jsontext.AppendQuote(to, base64.StdEncoding.EncodeToString(value))
	case markup:
		return jsontext.AppendQuote(to, value.value)
	case traits.Mapper:
		return appendObject(to, value)
	case traits.Lister:
		to = append(to, '[')
		for i, items := 0, value.Iterator(); err == nil && items.HasNext() == types.True; i++ {
			to, err = appendJSON(append(to, ","[:min(i, 1)]...), items.Next())
		}
		return append(to, ']'), err
	}
	text, err := textOf(v)
	return append(to, text...), err
}

func appendObject(to []byte, object traits.Mapper) (_ []byte, err error) {
	members := map[string]ref.Val{}
	for keys := object.Iterator(); keys.HasNext() == types.True; {
		key := keys.Next()
		name, isText := key.(types.String)
		if !isText {
			return nil, errors.New("a JSON object's keys must be texts")
		}
		members[string(name)] = object.Get(key)
	}
	to = append(to, '{')
	for i, name := range slices.Sorted(maps.Keys(members)) {
		to, _ = jsontext.AppendQuote(append(to, ","[:min(i, 1)]...), name)
		if to, err = appendJSON(append(to, ':'), members[name]); err != nil {
			return nil, err
		}
	}
	return append(to, '}'), nil
}

// textOf is a scalar as text. Bytes stay as they are.
func textOf(v ref.Val) (string, error) {
	switch value := v.(type) {
	case types.String:
		return string(value), nil
	case types.Bytes:
		return string(value), nil
	case exact:
		return value.text, nil
	case types.Int, types.Uint, types.Bool:
		return fmt.Sprint(value.Value()), nil
	case types.Double:
		if !math.IsInf(float64(value), 0) && !math.IsNaN(float64(value)) {
			return strconv.FormatFloat(float64(value), 'f', -1, 64), nil
		}
	case *types.Err:
		return "", value
	}
	return "", fmt.Errorf("a value of the type %s is not a text or a number", v.Type().TypeName())
}
