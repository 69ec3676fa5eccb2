package sheet

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/compatjson"
)

// A schema may refer to itself, so the walk is bounded.
const (
	maxSchemaDepth  = 8
	maxSchemaVisits = 20_000
)

// memberFinder collects the members that a series' settings spell out, by their folded dotted names.
type memberFinder struct {
	root    any
	members map[string][]column
	visits  int
}

func knownMembers(settings client.Settings) map[string][]column {
	finder := memberFinder{members: map[string][]column{}}
	_ = compatjson.Unmarshal(settings.Schema, &finder.root) // there may be none
	finder.walk(finder.root, nil, 0)
	for _, pointer := range settings.Searchable {
		finder.add(slices.Collect(jsontext.Pointer(pointer).Tokens()), "")
	}
	return finder.members
}

func (f *memberFinder) add(path []string, pattern string) {
	if len(path) == 0 {
		return
	}
	name := fold(strings.Join(path, "."))
	i := slices.IndexFunc(f.members[name], func(c column) bool { return slices.Equal(c.path, path) })
	if i < 0 {
		i, f.members[name] = len(f.members[name]), append(f.members[name], column{kind: writtenKind, path: path})
	}
	if pattern != "" {
		f.members[name][i].pattern, _ = regexp.Compile(pattern) // the server has compiled it too
	}
}

func (f *memberFinder) walk(node any, path []string, depth int) {
	schema, _ := node.(map[string]any)
	pattern, _ := schema["pattern"].(string)
	f.add(path, pattern)
	if f.visits++; depth > maxSchemaDepth || f.visits > maxSchemaVisits {
		return
	}
	properties, _ := schema["properties"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		f.walk(properties[name], append(slices.Clip(path), name), depth+1)
	}
	required, _ := schema["required"].([]any)
	for _, item := range required {
		if name, ok := item.(string); ok {
			f.add(append(slices.Clip(path), name), "")
		}
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		branches, _ := schema[keyword].([]any)
		for _, branch := range branches {
			f.walk(branch, path, depth+1)
		}
	}
	if reference, _ := schema["$ref"].(string); strings.HasPrefix(reference, "#/") {
		target := f.root
		for name := range jsontext.Pointer(reference[1:]).Tokens() {
			parent, _ := target.(map[string]any)
			target = parent[name]
		}
		f.walk(target, path, depth+1)
	}
}
