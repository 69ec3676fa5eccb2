package ubltr

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// payment is how and when the buyer is to pay.
type payment struct {
	DueDate date   `json:"due_date"`
	IBAN    string `json:"iban" rule:"personal"`
	Terms   string `json:"terms"`
}

var (
	ibanPattern = regexp.MustCompile(`^[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}$`)
	turkishIBAN = regexp.MustCompile(`^TR[0-9]{7}[A-Z0-9]{17}$`)
)

func (p *payment) check(profile string) *refusal {
	p.IBAN = strings.ToUpper(strings.Join(strings.Fields(p.IBAN), ""))
	switch {
	case profile == publicProfile && !strings.HasPrefix(p.IBAN, turkey):
		return refuse("iban", "is required under the profile %s, and must be a Turkish one", publicProfile)
	case p.IBAN == "":
		return nil
	case !ibanPattern.MatchString(p.IBAN) || strings.HasPrefix(p.IBAN, turkey) && !turkishIBAN.MatchString(p.IBAN):
		return refuse("iban", "must be an IBAN; a Turkish one is TR and 24 digits")
	case !validIBAN(p.IBAN):
		return refuse("iban", "is not a valid IBAN: its check digits are wrong")
	}
	return nil
}

// validIBAN is ISO 13616's check, in which the letters count from 10.
func validIBAN(iban string) bool {
	var digits []byte
	for _, character := range iban[4:] + iban[:4] {
		value, _ := strconv.ParseInt(string(character), 36, 8) // the pattern admits nothing else
		digits = strconv.AppendInt(digits, value, 10)
	}
	number, _ := new(big.Int).SetString(string(digits), 10)
	return number.Mod(number, big.NewInt(97)).Int64() == 1
}

func (p *payment) write(w *writer) {
	if p.IBAN != "" || p.DueDate != "" {
		means := unspecifiedMeans
		if p.IBAN != "" {
			means = paymentMethods["transfer"].means
		}
		w.open("cac:PaymentMeans")
		w.text("cbc:PaymentMeansCode", means)
		w.optional("cbc:PaymentDueDate", string(p.DueDate))
		if p.IBAN != "" {
			w.open("cac:PayeeFinancialAccount")
			w.text("cbc:ID", p.IBAN)
			w.text("cbc:CurrencyCode", w.currency)
			w.close(1)
		}
		w.close(1)
	}
	if p.Terms != "" || p.DueDate != "" {
		w.open("cac:PaymentTerms")
		w.optional("cbc:Note", p.Terms)
		w.optional("cbc:PaymentDueDate", string(p.DueDate))
		w.close(1)
	}
}
