// Package strictyaml reads settings, with errors that name the place and never quote a value.
package strictyaml

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"
)

var unquotedFormat = regexp.MustCompile(`\bformat:[ \t]*\{`)

// Mistake is a key or a value that does not fit.
type Mistake struct {
	// Place is its full name, such as targets.a.timeout.
	Place string
	error
}

// Mistakes are all those of a file. As an error, they read as the first.
type Mistakes []Mistake

func (m Mistakes) Error() string { return m[0].Error() }

func (m *Mistakes) add(node *yaml.Node, place, format string, args ...any) {
	*m = append(*m, Mistake{place, errors.New(lineOf(node) + fmt.Sprintf(format, args...))})
}

// Decode refuses unknown keys, and expands ${NAME} from the environment. If the error is Mistakes, all else has been decoded.
func Decode(content []byte, into any) error {
	root, err := parse(content, into)
	if root == nil {
		return err
	}
	return cmp.Or(err, root.Decode(into))
}

// parse returns nil for a file that is empty, or is not YAML.
func parse(content []byte, into any) (*yaml.Node, error) {
	var root yaml.Node
	err := yaml.Unmarshal(content, &root)
	if at := unquotedFormat.FindIndex(content); err != nil && at != nil {
		return nil, fmt.Errorf("line %d: put quotes around a format that starts with a brace (%w)", 1+bytes.Count(content[:at[0]], []byte("\n")), err)
	}
	if err != nil {
		// The library often names the line where the enclosing block starts.
		return nil, fmt.Errorf("%w; check the quotes and the indentation from there on, and indent with spaces, not tabs", err)
	}
	if len(root.Content) == 0 {
		return nil, nil
	}
	// The library refuses an anchor that contains itself, which walk would follow for ever.
	if err := root.Decode(new(any)); err != nil {
		return nil, err
	}
	return &root, prepare(root.Content[0], into)
}

func prepare(root *yaml.Node, into any) error {
	var mistakes Mistakes
	mistakes.walk(root, reflect.TypeOf(into).Elem(), "")
	if len(mistakes) == 0 {
		return nil
	}
	return mistakes
}

// walk goes through the file beside the type that it will fill. It expands variables after parsing, so that their values
// stay text, and refuses what does not fit by its full name and without quoting it, since it may be a secret.
func (m *Mistakes) walk(node *yaml.Node, wanted reflect.Type, place string) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if wanted.Kind() == reflect.Pointer {
		wanted = wanted.Elem()
	}
	switch kind := wanted.Kind(); {
	case node.Tag == "!!null":
	case node.Kind == yaml.MappingNode && (kind == reflect.Struct || kind == reflect.Map):
		m.walkMapping(node, wanted, place)
	case node.Kind == yaml.SequenceNode && kind == reflect.Slice:
		for i, item := range node.Content {
			m.walk(item, wanted.Elem(), fmt.Sprintf("%s[%d]", place, i))
		}
	default:
		if err := expand(node, kind); err != nil {
			m.add(node, place, "%s: %v", place, err)
			blank(node, kind)
		} else if !readAsDecimal(node, wanted) || node.Decode(reflect.New(wanted).Interface()) != nil {
			m.add(node, place, "%s must be %s", cmp.Or(place, "the top level"), describe(wanted))
			blank(node, kind)
		} else if kind == reflect.String || wanted == reflect.TypeFor[time.Duration]() {
			node.Tag = "!!str" // a password of digits stays text in JSON too
		}
	}
}

// blank lets the rest be decoded. A list would drop a null in place of a mapping, and so renumber its items.
func blank(node *yaml.Node, wanted reflect.Kind) {
	*node = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	if wanted == reflect.Struct {
		*node = yaml.Node{Kind: yaml.MappingNode}
	}
}

func lineOf(node *yaml.Node) string {
	if node.Line == 0 {
		return ""
	}
	return fmt.Sprintf("line %d: ", node.Line)
}

// readAsDecimal reports whether a node that must be a whole number is one. YAML would take a padded invoice number,
// 004512, for octal, and cut 15.421 down to 15.
func readAsDecimal(node *yaml.Node, wanted reflect.Type) bool {
	if wanted != reflect.TypeFor[int]() && wanted != reflect.TypeFor[int64]() {
		return true
	}
	number, err := strconv.ParseInt(strings.ReplaceAll(node.Value, "_", ""), 10, 64)
	node.Value, node.Tag, node.Style = strconv.FormatInt(number, 10), "", 0
	return err == nil
}

func (m *Mistakes) walkMapping(node *yaml.Node, wanted reflect.Type, place string) {
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		inner, name := wanted, strings.TrimPrefix(place+"."+key.Value, ".")
		switch {
		case key.Tag == "!!merge":
			name = place
			if value.Kind == yaml.SequenceNode {
				inner = reflect.SliceOf(wanted)
			}
		case wanted.Kind() == reflect.Map:
			inner = wanted.Elem()
		default:
			known := keysOf(wanted)
			inner = known[key.Value]
			if inner == nil {
				m.add(key, name, "unknown key %s; the keys here are %s", name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
				continue
			}
		}
		m.walk(value, inner, name)
	}
}

// knownKeys caches keysOf, since a node reads thousands of targets as it starts.
var knownKeys sync.Map

func keysOf(structure reflect.Type) map[string]reflect.Type {
	cached, _ := knownKeys.Load(structure)
	if keys, known := cached.(map[string]reflect.Type); known {
		return keys
	}
	keys := map[string]reflect.Type{}
	defer knownKeys.Store(structure, keys)
	for _, field := range reflect.VisibleFields(structure) {
		if key, option, _ := strings.Cut(field.Tag.Get("yaml"), ","); option == "inline" {
			maps.Copy(keys, keysOf(field.Type))
		} else if key != "-" {
			keys[key] = field.Type
		}
	}
	return keys
}

var variable = regexp.MustCompile(`\$\{([A-Za-z_][A-Za-z0-9_]*)\}`)

// done marks a node that an alias may lead to again, since what a variable held is not expanded itself.
const done = "expanded"

func expand(node *yaml.Node, wanted reflect.Kind) (err error) {
	if node.FootComment == done || !variable.MatchString(node.Value) {
		return nil
	}
	node.Value, node.FootComment = variable.ReplaceAllStringFunc(node.Value, func(reference string) string {
		name := reference[2 : len(reference)-1]
		value, set := os.LookupEnv(name)
		if !set {
			err = fmt.Errorf("the environment variable %s is not set", name)
		}
		return value
	}), done
	if wanted != reflect.String {
		node.Tag, node.Style = "", 0
	}
	return err
}

func describe(wanted reflect.Type) string {
	if wanted == reflect.TypeFor[time.Duration]() {
		return "a duration in ms, s, m or h, such as 10s"
	}
	switch wanted.Kind() {
	case reflect.String:
		return `text; put quotes around one that starts with a brace, as in "{n}"`
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "a mapping of keys to values"
	case reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}
