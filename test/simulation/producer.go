package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/gapless/gapless/client"
)

const producers = 3

// Words in a payload that the target reacts to.
const (
	sound     = "sound"
	invalid   = "invalid"
	poisonous = "poisonous"
)

// produce submits a share of the run's documents, and repeats and cancels some.
func (w *world) produce() {
	share := w.documents / producers
	for left := share; left > 0; {
		s := oneOf(w.random, w.series...)
		batch := make([]*document, min(left, oneOf(w.random, 1, 1, 3, 8, 20, 30)))
		for i := range batch {
			batch[i] = w.newDocument(s)
		}
		left -= len(batch)
		if w.chance(0.1) {
			w.background(func() { w.submit(batch) })
		}
		w.submit(batch)
		switch d := oneOf(w.random, batch...); {
		case w.chance(0.15):
			_ = w.act(d, "cancel") // it may well be too late
		case w.chance(0.1):
			w.submit([]*document{oneOf(w.random, s.documents...)})
		case w.chance(0.05):
			w.submitOtherPayload(d)
		}
		w.sleep(w.between(0, 2*w.length*time.Duration(len(batch))/time.Duration(share)))
	}
}

func (w *world) newDocument(s *series) *document {
	d := &document{series: s, key: fmt.Sprintf("k%d", len(w.documentByKey))}
	d.submission = client.Submission{
		Key: d.key, Payload: w.newPayload(d), Priority: oneOf(w.random, client.Interactive, client.Normal, client.Normal, client.Bulk),
	}
	if days := s.settings.BackdateDays; days > 0 && w.chance(0.4) {
		d.submission.IssueDate = s.date(w.clock().AddDate(0, 0, -w.random.IntN(days+1)))
	}
	if w.chance(0.1) {
		d.submission.Prefix = oneOf(w.random, s.settings.Prefixes...)
	}
	if w.chance(0.1) {
		d.submission.UUID = w.newUUID()
	}
	w.documentByKey[d.key] = d
	s.documents = append(s.documents, d)
	return d
}

// newPayload returns one that no other revision has.
func (w *world) newPayload(d *document) json.RawMessage {
	quality := sound
	if w.strikes(payloadRejected, d.key) {
		quality = invalid
	} else if w.strikes(payloadPoisonous, d.key) {
		quality = poisonous
	}
	d.payloads++
	invoice := ""
	if d.series.settings.Encoding == "ubl-tr" {
		invoice = `,"profile":"TEMELFATURA","customer":{"tax_id":"4540536920","name":"Çağ Ltd.","address":{"district":"Çankaya","city":"Ankara"}},` +
			`"lines":[{"name":"Çay","quantity":1,"unit_price":"99.99","vat_percent":20}]`
	}
	return fmt.Appendf(nil, `{"notes":["%s payload %d %s"]%s}`, d.key, d.payloads, quality, invoice)
}

var keyInPayload = regexp.MustCompile(`k\d+`)

func (w *world) documentIn(payload []byte) *document {
	return w.documentByKey[string(keyInPayload.Find(payload))]
}

// submit repeats documents of one series until they are answered.
func (w *world) submit(batch []*document) {
	submissions := make([]client.Submission, len(batch))
	for i, d := range batch {
		submissions[i] = d.submission
	}
	var began int
	results := get(w, func() ([]client.Result, error) {
		began = w.steps
		return w.api.SubmitBatch(context.Background(), batch[0].series.name, submissions)
	})
	for i, result := range results {
		w.checkReceipt(batch[i], result, began)
	}
}

func (w *world) submitOtherPayload(d *document) {
	if d.acknowledgedAt == 0 || w.backedUp {
		return
	}
	// No backup is taken and restored meanwhile, which would let this payload take the key.
	w.operatorsAtWork++
	defer func() { w.operatorsAtWork-- }()
	other := d.submission
	other.Payload = w.newPayload(d)
	results, err := w.api.SubmitBatch(context.Background(), d.series.name, []client.Submission{other})
	if err == nil && results[0].Status != http.StatusConflict {
		w.fail(oneKeyOneDocument, d, "another payload under the same key was answered %d", results[0].Status)
	}
}
