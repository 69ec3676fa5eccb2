package format

import "github.com/gapless/gapless/internal/document"

// LineReader is a File whose documents have lines.
type LineReader interface {
	Lines(file []byte) ([]document.Line, error)
}
