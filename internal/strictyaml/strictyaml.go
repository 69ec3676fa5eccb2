// Package strictyaml reads settings, with errors that name the place and never quote a value.
package strictyaml

import (
	"bytes"
	"cmp"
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

// DecodeFile is Decode with the path in its errors.
func DecodeFile(path string, into any) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := Decode(content, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// Decode refuses unknown keys, and expands ${NAME} from the environment.
func Decode(content []byte, into any) error {
	root, err := parse(content, into)
	if err != nil || root == nil {
		return err
	}
	return root.Decode(into)
}

// parse returns nil for an empty file.
func parse(content []byte, into any) (*yaml.Node, error) {
	var root yaml.Node
	err := yaml.Unmarshal(content, &root)
	if at := unquotedFormat.FindIndex(content); err != nil && at != nil {
		return nil, fmt.Errorf("line %d: put quotes around a format that starts with a brace (%w)", 1+bytes.Count(content[:at[0]], []byte("\n")), err)
	}
	if err != nil || len(root.Content) == 0 {
		return nil, err
	}
	// The library refuses an anchor that contains itself, which prepare would follow for ever.
	if err := root.Decode(new(any)); err != nil {
		return nil, err
	}
	return &root, prepare(root.Content[0], reflect.TypeOf(into).Elem(), "")
}

// prepare walks the file beside the type that it will fill. It expands variables after parsing, so that their values
// stay text, and refuses what does not fit by its full name and without quoting it, since it may be a secret.
func prepare(node *yaml.Node, wanted reflect.Type, place string) error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if wanted.Kind() == reflect.Pointer {
		wanted = wanted.Elem()
	}
	switch kind := wanted.Kind(); {
	case node.Tag == "!!null":
	case node.Kind == yaml.MappingNode && (kind == reflect.Struct || kind == reflect.Map):
		return prepareMapping(node, wanted, place)
	case node.Kind == yaml.SequenceNode && kind == reflect.Slice:
		for i, item := range node.Content {
			if err := prepare(item, wanted.Elem(), fmt.Sprintf("%s[%d]", place, i)); err != nil {
				return err
			}
		}
	default:
		if err := expand(node, kind); err != nil {
			return fmt.Errorf("%s%s: %w", lineOf(node), place, err)
		}
		if !readAsDecimal(node, wanted) || node.Decode(reflect.New(wanted).Interface()) != nil {
			return fmt.Errorf("%s%s must be %s", lineOf(node), cmp.Or(place, "the top level"), describe(wanted))
		}
		// A password of digits stays text in JSON too.
		if kind == reflect.String || wanted == reflect.TypeFor[time.Duration]() {
			node.Tag = "!!str"
		}
	}
	return nil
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

func prepareMapping(node *yaml.Node, wanted reflect.Type, place string) error {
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
				return fmt.Errorf("%sunknown key %s; the keys here are %s", lineOf(key), name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
			}
		}
		if err := prepare(value, inner, name); err != nil {
			return err
		}
	}
	return nil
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
