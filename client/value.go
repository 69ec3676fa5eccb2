package client

import "encoding/json"

// Value holds a slice or a map in a form that lets the struct around it be compared with ==. In JSON it is the slice or map.
type Value[T any] struct{ encoded string }

// ValueOf gives the zero Value for an empty slice or map.
func ValueOf[T any](content T) Value[T] {
	encoded, err := json.Marshal(content) // those in use hold only texts
	if text := string(encoded); err == nil && text != "null" && text != "[]" && text != "{}" {
		return Value[T]{text}
	}
	return Value[T]{}
}

// Get returns a copy of the content, which is nil for the zero Value.
func (v Value[T]) Get() (content T) {
	_ = json.Unmarshal([]byte(v.encoded), &content) // it fails only for the zero Value
	return content
}

// MarshalJSON writes the content.
func (v Value[T]) MarshalJSON() ([]byte, error) { return marshal(v.Get()) }

// UnmarshalJSON reads the content.
func (v *Value[T]) UnmarshalJSON(data []byte) error {
	var content T
	err := json.Unmarshal(data, &content)
	*v = ValueOf(content)
	return err
}
