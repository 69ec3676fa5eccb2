package events

import (
	"context"
	"maps"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/store"
)

// payloads are those of a batch's events, with their personal fields sealed.
type payloads struct {
	// sealed has every revision that is wanted. One that has been erased stays nil.
	sealed map[store.RevisionID][]byte
	// failures says, by document, why its payload cannot be read.
	failures map[int64]string
}

// payloads are read when an event leaves, so that none waits in the database's queue after it was erased.
func (c encoder) payloads(ctx context.Context, batch []*delivery) (payloads, error) {
	found := payloads{map[store.RevisionID][]byte{}, map[int64]string{}}
	keysBySeries := map[string]map[int64]string{}
	for _, d := range batch {
		e := d.event
		if !c.withPayloads || e.Document == nil {
			continue
		}
		if keysBySeries[e.Series] == nil {
			keysBySeries[e.Series] = map[int64]string{}
		}
		keysBySeries[e.Series][e.Revision.DocumentID] = e.Document.Key
		found.sealed[e.Revision] = nil
	}
	for name, keys := range keysBySeries {
		rest, err := c.readPayloads(ctx, found, name, keys, withoutArchive)
		if damage := store.AsDamage(err); damage != nil {
			found.fail(keys, "series "+name+" is damaged: "+damage.Error())
		} else if err != nil {
			return found, err
		} else if len(rest) > 0 {
			// These are read apart, so that an archive that fails stops no other event.
			if _, err := c.readPayloads(ctx, found, name, rest, withArchive); err != nil {
				found.fail(rest, "a payload of series "+name+" cannot be read: "+err.Error())
			}
		}
	}
	return found, nil
}

const withArchive, withoutArchive = true, false

// readPayloads takes keys by document, and returns those that it has found no payload for.
func (c encoder) readPayloads(ctx context.Context, found payloads, seriesName string, keys map[int64]string, readsArchive bool) (map[int64]string, error) {
	rest := maps.Clone(keys)
	return rest, c.database.read(ctx, seriesName, func(tx *store.Tx) (err error) {
		tx.ReadsArchive = readsArchive
		tx.Documents().EachPayload(keys, func(id store.RevisionID, payload []byte) {
			delete(rest, id.DocumentID)
			if _, wanted := found.sealed[id]; wanted && err == nil {
				found.sealed[id], err = tx.Series.Personal.Seal(payload, c.sealField)
			}
		})
		return err
	})
}

func (p payloads) fail(keys map[int64]string, cause string) {
	for id := range keys {
		p.failures[id] = cause
	}
}

// withheld stands for a personal field when there is no key to seal it with, as for a series made by API.
const withheld = "withheld: the node has no field_keys"

func (c encoder) sealField(value []byte) (string, error) {
	if len(c.fieldKeys) == 0 {
		return withheld, nil
	}
	return client.SealField(c.fieldKeys[0], value)
}
