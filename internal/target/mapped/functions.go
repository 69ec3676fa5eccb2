package mapped

import (
	"crypto/hmac"
	"crypto/md5"  //nolint:gosec // some vendors ask for it as a checksum
	"crypto/sha1" //nolint:gosec // likewise
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"encoding/xml"
	"errors"
	"hash"
	"regexp"
	"strings"
	"unicode/utf8"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/ext"

	"github.com/gapless/gapless/internal/target/wire"
)

// onTexts declares a function whose arguments are texts, bytes or numbers.
func onTexts(name string, arity int, result *cel.Type, apply func(texts []string) ref.Val) cel.EnvOption {
	parameters := []*cel.Type{cel.DynType, cel.DynType}[:arity]
	return cel.Function(name, cel.Overload(name+"_texts", parameters, result, cel.FunctionBinding(func(args ...ref.Val) ref.Val {
		texts := make([]string, len(args))
		for i, arg := range args {
			var err error
			if texts[i], err = textOf(arg); err != nil {
				return types.WrapErr(err)
			}
		}
		return apply(texts)
	})))
}

func hashing(name string, start func() hash.Hash) cel.EnvOption {
	return onTexts(name, 1, cel.BytesType, func(texts []string) ref.Val { return sum(start(), texts[0]) })
}

func sum(h hash.Hash, text string) ref.Val {
	_, _ = h.Write([]byte(text)) // it never fails
	return types.Bytes(h.Sum(nil))
}

func fromExact(name string, result *cel.Type, convert func(exact) ref.Val) cel.EnvOption {
	return cel.Function(name, cel.Overload("decimal_to_"+name, []*cel.Type{exactType}, result, cel.UnaryBinding(func(v ref.Val) ref.Val {
		number, _ := v.(exact)
		return convert(number)
	})))
}

var (
	declaration = regexp.MustCompile(`^\x{FEFF}?<\?xml\s[^>]*\?>`)
	xmlName     = regexp.MustCompile(`^([\pL_][\pL\pN._-]*:)?[\pL_][\pL\pN._-]*$`)
)

// functions are those beside CEL's own.
func functions() []cel.EnvOption {
	return []cel.EnvOption{
		ext.Strings(), cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true),
		onTexts("base64", 1, cel.StringType, func(t []string) ref.Val { return types.String(base64.StdEncoding.EncodeToString([]byte(t[0]))) }),
		onTexts("unbase64", 1, cel.BytesType, func(t []string) ref.Val {
			decoded, err := base64.StdEncoding.DecodeString(t[0])
			return orError(types.Bytes(decoded), err)
		}),
		onTexts("hex", 1, cel.StringType, func(t []string) ref.Val { return types.String(hex.EncodeToString([]byte(t[0]))) }),
		hashing("md5", md5.New), hashing("sha1", sha1.New), hashing("sha256", sha256.New), hashing("sha512", sha512.New),
		onTexts("hmac_sha256", 2, cel.BytesType, func(t []string) ref.Val { return sum(hmac.New(sha256.New, []byte(t[0])), t[1]) }),
		onTexts("zip", 2, cel.BytesType, func(t []string) ref.Val { return types.Bytes(wire.Zip(t[0], []byte(t[1]))) }),
		onTexts("decimal", 1, cel.DynType, func(t []string) ref.Val { return parseExact(t[0]) }),
		onTexts("fixed", 2, cel.DynType, fixed),
		onTexts("markup", 1, markupType, func(t []string) ref.Val { return markup{markupType, declaration.ReplaceAllString(t[0], "")} }),
		fromExact("string", cel.StringType, func(e exact) ref.Val { return types.String(e.text) }),
		fromExact("double", cel.DoubleType, func(e exact) ref.Val { return types.Double(e.value.InexactFloat64()) }),
		fromExact("int", cel.IntType, func(e exact) ref.Val { return types.String(e.value.Truncate(0).String()).ConvertToType(types.IntType) }),
		cel.Function("to_json", cel.Overload("to_json_any", []*cel.Type{cel.DynType}, cel.StringType, cel.UnaryBinding(func(v ref.Val) ref.Val {
			encoded, err := appendJSON(nil, v)
			return orError(types.String(encoded), err)
		}))),
		cel.Function("element", cel.Overload("element_any", []*cel.Type{cel.StringType, cel.DynType}, markupType, cel.BinaryBinding(element))),
	}
}

func orError(value ref.Val, err error) ref.Val {
	if err != nil {
		return types.WrapErr(err)
	}
	return value
}

// fixed rounds half up, to exactly so many decimals.
func fixed(texts []string) ref.Val {
	number, isNumber := parseExact(texts[0]).(exact)
	places, isCount := parseExact(texts[1]).(exact)
	if !isNumber || !isCount || places.value.IsNegative() || places.value.IntPart() > maxDigits {
		return types.NewErr("fixed takes a decimal, and a number of places")
	}
	return parseExact(number.value.StringFixed(int32(places.value.IntPart()))) //nolint:gosec // bounded above
}

func element(name, content ref.Val) ref.Val {
	tag, _ := textOf(name)
	if !xmlName.MatchString(tag) {
		return types.NewErr("an element's name is not one that XML allows")
	}
	var inside strings.Builder
	err := writeXML(&inside, content)
	return orError(markup{markupType, "<" + tag + ">" + inside.String() + "</" + tag + ">"}, err)
}

// writeXML escapes all but markup. A list is its items, one after another.
func writeXML(to *strings.Builder, v ref.Val) error {
	if to.Len() > maxBuilt {
		return errTooLarge
	}
	switch value := v.(type) {
	case markup:
		to.WriteString(value.value)
		return nil
	case traits.Lister:
		for items := value.Iterator(); items.HasNext() == types.True; {
			if err := writeXML(to, items.Next()); err != nil {
				return err
			}
		}
		return nil
	}
	text, err := textOf(v)
	if err != nil {
		return err
	}
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(c rune) bool { return c < ' ' && !strings.ContainsRune("\t\r\n", c) }) {
		return errors.New("a value has a character that XML cannot hold")
	}
	return xml.EscapeText(to, []byte(text))
}
