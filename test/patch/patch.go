// Package patch takes one rule out of the product for one build, so that a test can show that it notices.
package patch

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Edit replaces a text that a file has exactly once. File is relative to the module's root.
type Edit struct{ File, Before, After string }

// Apply returns the edited file's content.
func (e Edit) Apply(root string) ([]byte, error) {
	source, err := os.ReadFile(filepath.Join(root, e.File))
	if err != nil {
		return nil, err
	}
	if found := strings.Count(string(source), e.Before); found != 1 {
		return nil, fmt.Errorf("the edit no longer applies: %s has %q %d times", e.File, e.Before, found)
	}
	return []byte(strings.Replace(string(source), e.Before, e.After, 1)), nil
}

// WriteOverlay leaves the source as it is, and returns a file in folder for go build's -overlay.
func (e Edit) WriteOverlay(root, folder string) (string, error) {
	source, err := e.Apply(root)
	if err != nil {
		return "", err
	}
	original, err := filepath.Abs(filepath.Join(root, e.File))
	if err != nil {
		return "", err
	}
	edited, path := filepath.Join(folder, "edited.go"), filepath.Join(folder, "overlay.json")
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {original: edited}})
	return path, errors.Join(err, os.WriteFile(edited, source, 0o600), os.WriteFile(path, overlay, 0o600))
}
