package ubltr_test

import (
	"bytes"
	"compress/flate"
	"io"
	"strings"
	"testing"

	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/ubltr"
)

// version1 is the stored form before compression. Databases hold documents like it: never change it.
var version1 = "\x07efatura\x0a1234567890\x0a4540536920\x05urn:a\x0bTEMELFATURA\x05SATIS\x03EUR\x0448.1\x03\xc5\x9eu" +
	"\x01\x041.00\x040.20\x040.10\x041.10" +
	"\x03<a>\x00\x01|\x01\x00\x02\x84\x01" + strings.Repeat(" ", 128) + "</a>\xff"

var version2 = "\x07efatura\x0a1234567890\x0a4540536920\x05urn:a\x03a@b" + "\x03<a>\x00\x01|\x01\x00\x02\x84\x01" + strings.Repeat(" ", 128) + "</a>\xff"

func stored(t *testing.T, plain string) []byte {
	data := bytes.NewBufferString("\x01")
	compressor := Must(flate.NewWriter(data, flate.NoCompression))(t)
	Must(compressor.Write([]byte(plain)))(t)
	Check(t, compressor.Close())
	return data.Bytes()
}

func TestStoredFormIsPinned(t *testing.T) {
	var frozen ubltr.Frozen
	Check(t, frozen.UnmarshalBinary(stored(t, version1)))
	Equal(t, "route", frozen.Route, ubltr.Route{Kind: ubltr.EInvoice, SenderTaxID: "1234567890", RecipientTaxID: "4540536920", Alias: "urn:a"})
	Equal(t, "XML", fill(&frozen), "<a>"+number+"|"+issueDate+issueTime+strings.Repeat(" ", 128)+"</a>")

	frozen.Email = "a@b"
	again := Must(frozen.MarshalBinary())(t)
	Equal(t, "version", again[0], 2)
	Equal(t, "written again", string(Must(io.ReadAll(flate.NewReader(bytes.NewReader(again[1:]))))(t)), version2)
}

func TestDamagedStoredFormsAreErrors(t *testing.T) {
	whole := stored(t, version1)
	damaged := [][]byte{nil, append([]byte{3}, whole[1:]...), whole[:40], stored(t, version1+"x"), stored(t, strings.Replace(version1, "|\x01", "|\x7f", 1))}
	for length := range len(version1) {
		damaged = append(damaged, stored(t, version1[:length]))
	}
	for _, data := range damaged {
		if new(ubltr.Frozen).UnmarshalBinary(data) == nil {
			t.Errorf("%q was read", data)
		}
	}
}

func checkStoring(t *testing.T, frozen *ubltr.Frozen) {
	t.Helper()
	loaded := new(ubltr.Frozen)
	Check(t, loaded.UnmarshalBinary(Must(frozen.MarshalBinary())(t)))
	Equal(t, "route after storing", loaded.Route, frozen.Route)
	Equal(t, "XML after storing", fill(loaded), fill(frozen))
}

func TestStoringLosesNothing(t *testing.T) {
	for _, sample := range varied(t) {
		checkStoring(t, freeze(t, sample.settings, sample.payload))
	}
}
