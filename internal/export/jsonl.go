package export

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/compatjson"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/strictjson"
)

// Source is one series' register at one moment.
type Source struct {
	register.Snapshot
	// Entries ends at the snapshot's head, or with an error.
	Entries iter.Seq2[*register.Entry, error]
}

// line names its series, which is part of the hash, so that a file cut short can still be checked.
type line struct {
	Series string `json:"series"`
	entryFields
}

type entryFields client.Entry

// trailer is the last line. Beside the head it has what tells an open number from a missing one.
type trailer struct {
	Series     string           `json:"series"`
	Count      int64            `json:"count"`
	Head       string           `json:"head"`
	Format     string           `json:"format"`
	YearStarts string           `json:"year_starts"`
	Counters   []trailerCounter `json:"counters"`
}

type trailerCounter struct {
	Prefix   string  `json:"prefix"`
	Period   string  `json:"period"`
	First    int64   `json:"first"`
	Last     int64   `json:"last"`
	LastDate string  `json:"last_date"`
	Open     []int64 `json:"open"`
}

// JSONLines writes one entry a line, then the trailer.
func JSONLines(out io.Writer, source Source) error {
	buffered := bufio.NewWriterSize(out, 64<<10)
	name, err := compatjson.Marshal(source.Rules.Name)
	if err != nil {
		return err
	}
	for entry, err := range source.Entries {
		var encoded []byte
		if err == nil {
			encoded, err = Entry(entry).MarshalJSON()
		}
		if err == nil {
			_, err = fmt.Fprintf(buffered, "{\"series\":%s,%s\n", name, encoded[1:])
		}
		if err != nil {
			return err
		}
	}
	end := trailer{
		Series: source.Rules.Name, Count: source.Head.Seq, Head: hex.EncodeToString(source.Head.Hash),
		Format: source.Rules.Format, YearStarts: source.Rules.YearStarts, Counters: []trailerCounter{},
	}
	open := map[series.CounterID][]int64{}
	for _, slot := range source.Open {
		open[slot.CounterID] = append(open[slot.CounterID], slot.Ordinal)
	}
	for _, c := range source.Counters {
		end.Counters = append(end.Counters, trailerCounter{c.Prefix, c.Period, c.First, c.Last, c.LastDate, append([]int64{}, open[c.CounterID]...)})
	}
	return errors.Join(compatjson.WriteLine(buffered, end), buffered.Flush())
}

const maxLineBytes = 64 << 20

// Verify audits a JSON Lines export. What is wrong with its content is a finding, not an error.
func Verify(in io.Reader, earlierHead []byte) (client.Audit, error) {
	v := verifier{Auditor: register.NewAuditor("", earlierHead)}
	err := v.readAll(in)
	return Audit(v.SeriesName, &v.Report), err
}

func (v *verifier) readAll(in io.Reader) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxLineBytes)
	for number := 1; lines.Scan(); number++ {
		if text := bytes.TrimSpace(lines.Bytes()); len(text) > 0 {
			if err := v.read(text); err != nil {
				v.Broken("line %d: %v", number, err)
			}
		}
	}
	if err := lines.Err(); err != nil {
		return err
	}
	if v.end == nil {
		v.Broken("the file is cut off after entry %d: its last line, with the count and the head hash, is missing", v.Head.Seq)
	} else if err := v.finish(); err != nil {
		v.Broken("the last line: %v", err)
	}
	return nil
}

type verifier struct {
	*register.Auditor
	end *trailer
	// onEntry may be nil.
	onEntry func(*register.Entry)
}

func (v *verifier) read(text []byte) error {
	if v.end != nil {
		return errors.New("it follows the line with the count and the head hash, which must be the last")
	}
	var entry line
	if err := strictjson.Decode(text, &entry); err != nil {
		var end trailer
		if strictjson.Decode(text, &end) != nil {
			return fmt.Errorf("it is not a register entry: %w", err)
		}
		v.end = &end
		return v.checkSeries(end.Series)
	}
	stored, err := storedEntry(client.Entry(entry.entryFields))
	if err == nil {
		err = v.checkSeries(entry.Series)
		v.Entry(stored)
		if v.onEntry != nil {
			v.onEntry(stored)
		}
	}
	return err
}

func (v *verifier) checkSeries(name string) error {
	if v.SeriesName == "" {
		v.SeriesName = name
	}
	if name != v.SeriesName {
		return fmt.Errorf("it is of series %q, and the file of %q", name, v.SeriesName)
	}
	return nil
}

func (v *verifier) finish() error {
	head, err := ParseHead(v.end.Head)
	if err != nil {
		return err
	}
	printer, err := series.Printer(v.end.Format, v.end.YearStarts)
	if err != nil {
		return err
	}
	var counters []series.Counter
	for _, c := range v.end.Counters {
		counter := series.Counter{CounterID: series.CounterID{Prefix: c.Prefix, Period: c.Period}, First: c.First, Last: c.Last, LastDate: c.LastDate}
		if !series.ValidDate(c.LastDate) || c.First < 1 || c.Last < c.First-1 {
			return fmt.Errorf("%s has no valid range or last_date", counter.CounterID)
		}
		for _, ordinal := range c.Open {
			v.Open(series.Slot{CounterID: counter.CounterID, Ordinal: ordinal, Number: printer(counter, ordinal)})
		}
		counters = append(counters, counter)
	}
	v.Finish(register.Head{Seq: v.end.Count, Hash: head}, counters, printer)
	return nil
}
