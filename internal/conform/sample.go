package conform

import (
	"cmp"
	"context"
	"encoding/hex"
	mathrand "math/rand/v2"
	"slices"

	"github.com/google/uuid"

	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/format"
	"github.com/gapless/gapless/internal/format/jsonformat"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
)

// Sample says what test documents are made from. Series and Payload may be empty.
type Sample struct {
	Target, Series string
	Payload        []byte
	By             access.Rights
}

// samples makes documents that belong to no series.
type samples struct {
	*Service
	rules   *series.Rules
	payload []byte
	// first is the ordinal before the test's own.
	first int64
}

// numbersUsed is more than one test takes.
const numbersUsed = 100

func (s *Service) samplesFor(ctx context.Context, wanted Sample) (*samples, error) {
	rules, err := s.rulesFor(ctx, wanted)
	if err != nil {
		return nil, err
	}
	made := &samples{Service: s, rules: rules, payload: wanted.Payload}
	if sampler, has := rules.PayloadFormat.(format.Sampler); has && made.payload == nil {
		made.payload = sampler.Sample(rules)
	}
	if made.payload == nil {
		return nil, fault.New(fault.Invalid, "series %s has no sample document of its own; give one as the payload", rules.Name)
	}
	// Near the end of the range, where the series' own numbers will not come.
	last := min(rules.Limit(), 999_999_999)
	made.first = max(0, last-numbersUsed-mathrand.Int64N(last/10+1))
	return made, nil
}

func (s *Service) rulesFor(ctx context.Context, wanted Sample) (rules *series.Rules, err error) {
	t := s.Targets.Get(wanted.Target)
	if t == nil || t.Local() || !wanted.By.Owned().Has(wanted.Target) {
		return nil, fault.New(fault.NotFound, "there is no target %.100q that makes calls", wanted.Target)
	}
	var users []*store.Series
	err = s.Runner.Show(ctx, "", func(tx *store.Tx) error {
		users = slices.DeleteFunc(tx.Catalog().Users(t.Name), func(user *store.Series) bool {
			return user.Damage != nil || !wanted.By.Sees(user.Name) || cmp.Or(wanted.Series, user.Name) != user.Name
		})
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case len(users) == 1:
		return users[0].Rules, nil
	case wanted.Series != "":
		return nil, fault.New(fault.Invalid, "there is no series %.100q on target %s", wanted.Series, t.Name)
	case t.Encoding != "" || slices.ContainsFunc(users, func(user *store.Series) bool { return user.Encoding != series.DefaultEncoding }):
		return nil, fault.New(fault.Invalid, "name one series on target %s; the test documents get its format", t.Name)
	}
	return series.Compile("sample", series.Settings{Target: t.Name, Format: "TEST-{n}"}, jsonformat.Format{})
}

// document has the test's nth number, and the UUID if that is not empty.
func (s *samples) document(ctx context.Context, nth int, id string) (target.Document, error) {
	id = cmp.Or(id, uuid.NewString())
	checked := s.Checker.Check(ctx, s.rules, document.Submission{Key: id, UUID: id, Payload: s.payload})
	if err := cmp.Or(checked.Malformed, checked.Refusal); err != nil {
		return target.Document{}, fault.New(fault.CodeOf(err), "the sample is refused, so give another payload: %v", err)
	}
	if err := cmp.Or(s.Preparer.Now(ctx, &checked), checked.Refusal); err != nil {
		return target.Document{}, err
	}
	prefixes, now := s.rules.PrefixesOf(checked.Request.Kind), s.Runner.Now()
	if len(prefixes) == 0 {
		return target.Document{}, fault.New(fault.Invalid, "series %s has no prefix for the kind %s; give a payload of another kind", s.rules.Name, checked.Request.Kind)
	}
	slot := s.rules.Slot(prefixes[0], s.first+int64(nth), cmp.Or(checked.Request.Date, s.rules.Today(now)))
	d := target.Document{
		Series: s.rules.Name, Issuer: s.rules.Issuer, Number: slot.Number, UUID: id, IssueDate: slot.Date,
		ContentHash: hex.EncodeToString(checked.ContentHash), Payload: checked.Payload,
	}
	var err error
	if file, isFile := format.FileOf(s.rules); isFile {
		d.Content, d.Route, err = file.Stamp(checked.Frozen, d.Number, d.IssueDate, s.rules.IssueTime(now))
	}
	return d, err
}

// Document is one for a preview. Its number and UUID are the same each time, so that a sample reply can name them.
func (s *Service) Document(ctx context.Context, wanted Sample) (target.Document, error) {
	made, err := s.samplesFor(ctx, wanted)
	if err != nil {
		return target.Document{}, err
	}
	made.first = 0
	return made.document(ctx, 1, "00000000-0000-4000-8000-000000000001")
}
