package sheet

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	maxSheets          = 1000
	maxSharedTextBytes = 64 << 20
)

// workbook is what is needed to read the cells of any sheet.
type workbook struct {
	*archive
	sheets []worksheet
	// formats has one for each style.
	formats []numberFormat
	shared  []string
	// from1904: its dates count from that year. uncalculated: its writer left the formulas to the next program.
	from1904, uncalculated bool
}

type worksheet struct {
	Name  string `xml:"name,attr"`
	State string `xml:"state,attr"`
	ID    string `xml:"id,attr"`
	part  string
}

func (s worksheet) hidden() bool { return s.State != "" && s.State != "visible" }

func openWorkbook(file io.ReaderAt, size int64) (*workbook, error) {
	parts, err := openArchive(file, size)
	if err != nil {
		return nil, err
	}
	roots, err := parts.relationships("")
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(roots, func(r relationship) bool { return r.Type == "officeDocument" })
	if i < 0 {
		return nil, damaged(errors.New("it has no workbook"))
	}
	book := &workbook{archive: parts}
	return book, book.read(roots[i].Target)
}

func (b *workbook) read(name string) error {
	var described struct {
		Properties struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Calculation struct {
			OnLoad bool `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
		Sheets []worksheet `xml:"sheets>sheet"`
	}
	if err := b.decode(name, "workbook", &described); err != nil {
		return err
	} else if len(described.Sheets) > maxSheets {
		return fmt.Errorf("the workbook has more than the limit of %d sheets", maxSheets)
	}
	b.from1904, b.uncalculated = described.Properties.From1904, described.Calculation.OnLoad
	related, err := b.relationships(name)
	parts := map[string]string{}
	for _, r := range related {
		if parts[r.Type] = r.Target; r.Type == "worksheet" {
			parts["sheet "+r.ID] = r.Target
		}
	}
	for _, s := range described.Sheets {
		if s.part = parts["sheet "+s.ID]; s.part != "" { // or else it is a chart
			b.sheets = append(b.sheets, s)
		}
	}
	if part := parts["styles"]; err == nil && part != "" {
		err = b.readFormats(part)
	}
	if part := parts["sharedStrings"]; err == nil && part != "" {
		err = b.readShared(part)
	}
	if err == nil && len(b.sheets) == 0 {
		err = damaged(errors.New("it has no sheet"))
	}
	return err
}

func (b *workbook) readFormats(part string) error {
	var styles struct {
		Custom []struct {
			ID   int    `xml:"numFmtId,attr"`
			Code string `xml:"formatCode,attr"`
		} `xml:"numFmts>numFmt"`
		Cells []struct {
			Format int `xml:"numFmtId,attr"`
		} `xml:"cellXfs>xf"`
	}
	err := b.decode(part, "styleSheet", &styles)
	custom := map[int]numberFormat{}
	for _, format := range styles.Custom {
		custom[format.ID] = parseFormat(format.Code)
	}
	for _, style := range styles.Cells {
		format, isCustom := custom[style.Format]
		if !isCustom {
			format = builtInFormat(style.Format)
		}
		b.formats = append(b.formats, format)
	}
	return err
}

func (b *workbook) readShared(part string) error {
	size := 0
	return b.walk(part, visitors{"si": func(e element) error {
		var item richText
		err := e.decode(&item)
		text := item.String()
		const overhead = 32
		if size += len(text) + overhead; size > maxSharedTextBytes {
			return fmt.Errorf("the workbook's texts take more than the limit of %d MiB; save the sheet as CSV", maxSharedTextBytes>>20)
		}
		b.shared = append(b.shared, text)
		return err
	}})
}

// richText is plain, or in runs that each have a font.
type richText struct {
	Plain string   `xml:"t"`
	Runs  []string `xml:"r>t"`
}

func (r richText) String() string { return unescape(r.Plain + strings.Join(r.Runs, "")) }

var escapedCharacter = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

// unescape restores the characters that XML cannot hold, such as _x000D_.
func unescape(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapedCharacter.ReplaceAllStringFunc(text, func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:6], 16, 16)
		return string(rune(code))
	})
}
