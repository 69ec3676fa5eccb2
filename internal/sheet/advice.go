package sheet

import "fmt"

// Option names one of the ways in which a person can say how to read a file.
type Option string

// The options.
const (
	KeyOption       Option = "key"
	SheetOption     Option = "sheet"
	EncodingOption  Option = "encoding"
	IgnoreOption    Option = "ignore"
	DecimalOption   Option = "decimal"
	DateOrderOption Option = "date_order"
)

// Advice is an error that an option can mend. Its message names the command line's flag, and Cause does not.
type Advice struct {
	Option Option
	Cause  string
	full   error
}

func (a *Advice) Error() string { return a.full.Error() }
func (a *Advice) Unwrap() error { return a.full }

// advise takes the words that follow the cause on the command line.
func advise(option Option, cause, format string, args ...any) *Advice {
	return &Advice{option, cause, fmt.Errorf("%s"+format, append([]any{cause}, args...)...)}
}

// noteOn words a note for a form, or else for the command line.
func (t *Table) noteOn(inForm, withFlags string) {
	if t.options.InForm {
		t.note("%s", inForm)
	} else {
		t.note("%s", withFlags)
	}
}
