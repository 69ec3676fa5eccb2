package ubltr

import (
	"regexp"

	"github.com/gapless/gapless/internal/fault"
)

const numberLayout = "GİB's 16 characters: 3 capitals or digits, the year and a counter of 9 digits, as in ABC2026000000001"

var numberPattern = regexp.MustCompile(`^[A-Z0-9]{3}20[0-9]{11}$`)

// CheckNumber reports whether GİB allows the number on a document of that date.
func CheckNumber(number, issueDate string) error {
	if err := checkIssueDate(issueDate); err != nil {
		return err
	}
	switch {
	case !numberPattern.MatchString(number):
		return fault.New(fault.Invalid, "number %q must have %s", number, numberLayout)
	case number[3:7] != issueDate[:4]:
		return fault.New(fault.Invalid, "number %s must show the year of its issue date, %s", number, issueDate[:4])
	case number[7:] == "000000000":
		return fault.New(fault.Invalid, "number %s has a counter of zero; counters start at 1", number)
	}
	return nil
}

func checkIssueDate(issueDate string) error {
	if bad := checkDate(issueDate); bad != nil {
		return fault.New(fault.Invalid, "issue_date %s", bad.reason)
	}
	return nil
}
