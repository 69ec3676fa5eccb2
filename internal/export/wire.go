// Package export turns what is stored into what users see and take away, and audits an exported register without a database.
package export

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

// Entry is a register entry as users see it.
func Entry(e *register.Entry) client.Entry {
	return client.Entry{
		Seq: e.Seq, Kind: string(e.Kind), Number: e.Number, Prefix: e.Prefix, Period: e.Period, Ordinal: e.Ordinal,
		IssueDate: e.Date, Key: e.Key, UUID: e.UUID, ContentHash: hex.EncodeToString(e.ContentHash),
		Actor: e.Actor, Reason: e.Reason, At: e.At, Hash: hex.EncodeToString(e.Hash),
	}
}

// Document is a document as users see it.
func Document(seriesName string, f document.Snapshot) client.Document {
	d := client.Document{
		Series: seriesName, Key: f.Key, UUID: f.UUID, Status: client.Status(f.Status), Priority: client.Priority(f.Priority),
		Number: f.Number, Prefix: f.Prefix, Period: f.Period, Ordinal: f.Ordinal, IssueDate: f.IssueDate, Reference: f.Reference,
		Attempts: f.Attempts, Version: f.Version, CorrelationID: f.CorrelationID, CreatedAt: f.CreatedAt, UpdatedAt: f.UpdatedAt,
		Erased: f.Erased, Archived: f.Archived, Kind: string(f.Kind), Currency: f.Currency, Type: f.Type, Details: client.ValueOf(f.Details),
	}
	actions := make([]string, len(f.Actions))
	for i, action := range f.Actions {
		actions[i] = string(action)
	}
	d.Actions = client.NewActions(actions...)
	if f.Cause != "" {
		d.Error = &client.DocumentError{Code: string(f.Cause), Message: f.Message, NumberUsed: f.NumberUsed}
	}
	if t := f.Totals; t != nil {
		d.Totals = &client.Totals{Net: t.Net, VAT: t.VAT, Withholding: t.Withholding, Payable: t.Payable,
			OtherTaxes: t.OtherTaxes, Deductions: t.Deductions, UncollectedVAT: t.UncollectedVAT}
		d.Totals.Taxes = listOf(t.Taxes, func(tax document.Tax) client.Tax { return client.Tax(tax) })
	}
	d.Warnings = listOf(f.Warnings, func(w document.Warning) client.Warning {
		return client.Warning{Code: string(w.Code), Message: w.Message}
	})
	if way := f.Delivery; way.Stage != "" {
		d.Delivery = &client.Delivery{Stage: string(way.Stage), Final: way.Final, Code: way.Code, Message: way.Message}
	}
	return d
}

func listOf[From, To any](items []From, convert func(From) To) client.Value[[]To] {
	var converted []To
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return client.ValueOf(converted)
}

// DeadLetter is one as users see it.
func DeadLetter(l *store.Letter) client.DeadLetter {
	orNull := func(text string) *string {
		if text == "" {
			return nil
		}
		return &text
	}
	return client.DeadLetter{
		ID: l.ID, Series: orNull(l.Series), Key: orNull(l.Key), Code: string(l.Code), Cause: l.Cause,
		Queue: l.Queue, MessageID: orNull(l.MessageID), Bytes: l.Bytes, ReceivedAt: l.ReceivedAt,
	}
}

func storedEntry(e client.Entry) (*register.Entry, error) {
	contentHash, err := hex.DecodeString(e.ContentHash)
	if err != nil {
		return nil, fmt.Errorf("content_hash of entry %d is not hexadecimal", e.Seq)
	}
	hash, err := hex.DecodeString(e.Hash)
	if err != nil {
		return nil, fmt.Errorf("hash of entry %d is not hexadecimal", e.Seq)
	}
	return &register.Entry{
		Seq: e.Seq, Kind: register.Kind(e.Kind),
		Slot: series.Slot{CounterID: series.CounterID{Prefix: e.Prefix, Period: e.Period}, Ordinal: e.Ordinal, Number: e.Number, Date: e.IssueDate},
		Key:  e.Key, UUID: e.UUID, ContentHash: contentHash, Actor: e.Actor, Reason: e.Reason, At: e.At, Hash: hash,
	}, nil
}

// Audit is an audit's report as users see it.
func Audit(seriesName string, report *register.Report) client.Audit {
	audit := client.Audit{
		Series: seriesName, OK: report.OK(), ChainOK: report.ChainOK, Entries: report.Head.Seq, Head: hex.EncodeToString(report.Head.Hash),
		Counters: []client.CounterAudit{}, Problems: append([]string{}, report.Problems...), ProblemCount: report.ProblemCount,
	}
	for _, c := range report.Counters {
		audit.Counters = append(audit.Counters, client.CounterAudit{
			Prefix: c.Prefix, Period: c.Period, First: c.First, Last: c.Last,
			Issued: c.Issued, Revoked: c.Revoked, Voided: c.Voided, External: c.External, Open: c.Open,
			Missing: append([]string{}, c.Missing...), MissingCount: c.MissingCount,
		})
	}
	return audit
}

// ParseHead reads a head hash that a person gives. The empty one is none.
func ParseHead(text string) ([]byte, error) {
	head, err := hex.DecodeString(text)
	if err != nil || text != "" && len(head) != sha256.Size {
		return nil, fault.New(fault.Invalid, "head must be a whole hash of 64 hexadecimal digits")
	}
	return head, nil
}
