package protocol

import (
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
)

// FateOf says what became of a number. status is that of its document, and empty if none is stored.
func FateOf(holder series.Holder, status document.Status) register.Fate {
	switch {
	case holder == series.ByNobody:
		return register.FateReleased
	case holder == series.ByOutsider:
		return register.FateExternal
	case holder == series.Voided || status == document.Voided:
		return register.FateVoided
	case status == document.Held:
		return register.FateHeld
	case holder == series.Unclaimed || status.Open():
		return register.FateOpen
	case status == document.Revoked:
		return register.FateRevoked
	case status.WasIssued():
		return register.FateIssued
	default:
		return register.FateMissing
	}
}
