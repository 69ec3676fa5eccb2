package register

// Fate is what became of a number.
type Fate uint8

// The fates of a number that a counter has passed, from worst to best. Held and released ones are open too; the chain
// alone cannot tell them apart.
const (
	FateMissing Fate = iota
	FateHeld
	FateReleased
	FateOpen
	FateVoided
	FateExternal
	FateRevoked
	FateIssued
	// FateCount is how many of those there are.
	FateCount
)

// The fates of a number above its counter, and of one below its counter's first.
const (
	FateUnused = FateCount + iota
	FateInherited
)

func (f Fate) String() string {
	return [...]string{"missing", "held", "released", "open", "voided", "external", "revoked", "issued", "unused", "inherited"}[f]
}

// inRegister says what the register has about a number.
func (f Fate) inRegister() string {
	if f == FateMissing {
		return "not recorded"
	}
	return f.String()
}

// A release settles nothing: the number must turn up again, as open or in a later entry.
var fateAfter = map[Kind]Fate{Issued: FateIssued, Revoked: FateRevoked, Voided: FateVoided, External: FateExternal, Released: FateMissing}

// after is the fate that an entry leaves, and whether such an entry may follow.
func (f Fate) after(kind Kind) (Fate, bool) {
	next, known := fateAfter[kind]
	switch {
	case kind == Undelivered || kind == Acknowledged:
		return f, f == FateIssued
	case !known:
		return f, false
	case f == FateIssued:
		return next, kind == Revoked
	case f == FateRevoked:
		return next, false
	default: // reconcile may overrule a void, or name the owner of an external number
		return next, kind != Revoked
	}
}
