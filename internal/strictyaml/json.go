package strictyaml

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// DecodeJSON is Decode for settings that come through the API, as valid JSON. It expands nothing.
func DecodeJSON(content []byte, into any) error {
	root, err := nodeOf(jsontext.NewDecoder(bytes.NewReader(content)))
	if err == nil {
		err = prepare(root, into)
	}
	if err == nil {
		err = root.Decode(into)
	}
	return err
}

// ToJSON checks and expands settings as Decode would for a value like the one given, and returns only the keys that are set.
func ToJSON(content []byte, like any) ([]byte, error) {
	root, err := parse(content, like)
	settings := map[string]any{}
	if err == nil && root != nil {
		err = root.Decode(&settings)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(settings)
}

// nodeOf does not use the YAML parser, which is slow and refuses some of JSON's escapes.
func nodeOf(decoder *jsontext.Decoder) (*yaml.Node, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: token.String(), FootComment: done}
	switch token.Kind() {
	case '"':
		node.Tag = "!!str"
	case 'n':
		node.Tag = "!!null"
	case '{':
		node.Kind = yaml.MappingNode
	case '[':
		node.Kind = yaml.SequenceNode
	}
	if node.Kind == yaml.ScalarNode {
		return node, nil
	}
	for kind := decoder.PeekKind(); kind != '}' && kind != ']'; kind = decoder.PeekKind() {
		inner, err := nodeOf(decoder)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, inner)
	}
	_, err = decoder.ReadToken()
	return node, err
}
