package ubltrformat

import (
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/ubltr"
)

// Lines implements format.LineReader.
func (Format) Lines(xml []byte) ([]document.Line, error) { return ubltr.Lines(xml) }
