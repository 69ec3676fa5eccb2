package ubltr

const (
	vknLength  = 10
	tcknLength = 11
)

// Tax ids with a meaning of their own. The first two have no valid check digits.
const (
	anonymousTaxID = "11111111111"
	foreignTaxID   = "2222222222"
	customsTaxID   = "1460415308"
)

// isStandIn reports whether a tax id stands for a recipient who has none, and so cannot be on GİB's list.
func isStandIn(taxID string) bool { return taxID == anonymousTaxID || taxID == foreignTaxID }

func schemeOf(taxID string) string {
	if len(taxID) == tcknLength {
		return "TCKN"
	}
	return "VKN"
}

func checkTaxID(taxID string) *refusal {
	if len(taxID) != vknLength && len(taxID) != tcknLength || !allDigits(taxID) {
		return refuse("", "must be a VKN of 10 digits or a TCKN of 11")
	}
	if len(taxID) == vknLength && !validVKN(taxID) || len(taxID) == tcknLength && !validTCKN(taxID) {
		return refuse("", "is not a valid %s: its check digits are wrong", schemeOf(taxID))
	}
	return nil
}

func validVKN(id string) bool {
	total := 0
	for i := range vknLength - 1 {
		if shifted := (int(id[i]-'0') + 9 - i) % 10; shifted == 9 {
			total += 9
		} else {
			total += (shifted << (9 - i)) % 9
		}
	}
	return (total+int(id[9]-'0'))%10 == 0
}

func validTCKN(id string) bool {
	var sums [2]int
	for i := range 9 {
		sums[i%2] += int(id[i] - '0')
	}
	// Adding 9 times a sum subtracts it modulo 10, and cannot go negative.
	tenth := (7*sums[0] + 9*sums[1]) % 10
	return id[0] != '0' && int(id[9]-'0') == tenth && int(id[10]-'0') == (sums[0]+sums[1]+tenth)%10
}
