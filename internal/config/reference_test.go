package config_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/format/formats"
	. "github.com/gapless/gapless/internal/testenv"
)

// The keys, types and defaults come from the structs, and the descriptions from keys.yaml.
func TestReferenceOfSettingsIsCurrent(t *testing.T) {
	r := reference{t: t}
	Check(t, yaml.Unmarshal(Must(os.ReadFile("keys.yaml"))(t), &r.unused))
	defaults := Must(config.Parse([]byte("{targets: {a: {url: 'http://127.0.0.1'}}, series: {a: }, rabbitmq: {url: 'amqp://127.0.0.1'}}"), "."))(t)
	defaults.Series["a"] = config.Series{Settings: formats.Settings{Settings: defaults.Rules[0].Settings}}
	page := "# Settings\n\nThis page lists every key of `gapless.yaml`. [Configuration](configuration.md) explains how the file is read, checked and reloaded.\n" +
		"Write a duration as `200ms`, `10s`, `5m` or `1h`.\n" + r.section("Top level", "", reflect.ValueOf(*defaults))
	Equal(t, "descriptions without a key", slices.Sorted(maps.Keys(r.unused)), nil)
	Generated(t, "../../docs/settings.md", page)
}

type reference struct {
	t      *testing.T
	unused map[string]string
}

// section is the table of a struct's keys. Each struct at the top level gets a section of its own.
func (r reference) section(title, path string, settings reflect.Value) string {
	text := fmt.Sprintf("\n## %s\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n", title) + r.rows(path, "", settings)
	for _, key := range keysIn(settings) {
		if inner := innerOf(key.value); path == "" && inner.Kind() == reflect.Struct {
			text += r.section("`"+key.name+"`", key.name+".", inner)
		}
	}
	return text
}

func (r reference) rows(section, parent string, settings reflect.Value) (rows string) {
	for _, key := range keysIn(settings) {
		name := parent + key.name
		meaning := r.unused[section+name]
		delete(r.unused, section+name)
		if meaning == "" {
			r.t.Errorf("keys.yaml has no description of %s%s", section, name)
		}
		shown := defaultOf(key.value)
		if name == "url" {
			shown = "" // the test had to give one
		}
		rows += fmt.Sprintf("| `%s` | %s | %s | %s |\n", name, typeOf(key.value.Type()), shown, meaning)

		inner := innerOf(key.value)
		if section == "" || inner.Kind() != reflect.Struct {
			continue
		}
		if page := regexp.MustCompile(`Its keys are in \[.*?\]\(([^)#]+)`).FindStringSubmatch(meaning); page != nil {
			r.findKeys(page[1], inner, map[reflect.Type]bool{})
		} else {
			rows += r.rows(section, name+".", inner)
		}
	}
	return rows
}

// findKeys is for a struct that another page describes.
func (r reference) findKeys(page string, settings reflect.Value, seen map[reflect.Type]bool) {
	if settings.Kind() != reflect.Struct || seen[settings.Type()] {
		return
	}
	seen[settings.Type()] = true
	text := Must(os.ReadFile("../../docs/" + page))(r.t)
	for _, key := range keysIn(settings) {
		if !regexp.MustCompile(`\b` + key.name + `\b`).Match(text) {
			r.t.Errorf("%s does not mention the key %s of %s", page, key.name, settings.Type())
		}
		r.findKeys(page, innerOf(key.value), seen)
	}
}

type setting struct {
	name  string
	value reflect.Value
}

func keysIn(settings reflect.Value) (keys []setting) {
	for field, value := range settings.Fields() {
		if name, option, _ := strings.Cut(field.Tag.Get("yaml"), ","); option == "inline" {
			keys = append(keys, keysIn(value)...)
		} else if name != "-" {
			keys = append(keys, setting{name, value})
		}
	}
	return keys
}

// innerOf returns what a pointer, a list or a map holds.
func innerOf(value reflect.Value) reflect.Value {
	switch kind := value.Kind(); {
	case kind == reflect.Map && value.Len() > 0:
		return value.MapIndex(value.MapKeys()[0])
	case kind == reflect.Map || kind == reflect.Slice || kind == reflect.Pointer:
		return reflect.Zero(value.Type().Elem())
	}
	return value
}

func typeOf(of reflect.Type) string {
	if of == reflect.TypeFor[time.Duration]() {
		return "duration"
	}
	return cmp.Or(map[reflect.Kind]string{
		reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Int64: "integer",
		reflect.Float64: "number", reflect.Slice: "list",
	}[of.Kind()], "map")
}

func defaultOf(value reflect.Value) string {
	text := fmt.Sprint(value)
	if kind := typeOf(value.Type()); text == "" || kind == "list" || kind == "map" {
		return ""
	}
	return "`" + strings.Replace(text, "m0s", "m", 1) + "`"
}
