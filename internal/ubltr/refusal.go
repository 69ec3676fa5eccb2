package ubltr

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gapless/gapless/internal/fault"
)

// refusal is a reason and the field that it is about. The path grows as the refusal travels outwards, so a sound
// payload never pays for one. A nil refusal means that all is well, and stays nil through every method.
type refusal struct {
	path   string
	reason string
}

// refuse takes a reason that continues the field's name as a sentence. It must not quote a personal value.
func refuse(field, format string, args ...any) *refusal {
	return &refusal{path: field, reason: fmt.Sprintf(format, args...)}
}

func (r *refusal) in(parent string) *refusal {
	if r == nil {
		return nil
	}
	return &refusal{path: strings.TrimSuffix(parent+"/"+r.path, "/"), reason: r.reason}
}

func (r *refusal) inItem(list string, index int) *refusal {
	if r == nil {
		return nil
	}
	return r.in(strconv.Itoa(index)).in(list)
}

func (r *refusal) ofPayload() error {
	if r == nil {
		return nil
	}
	return fault.New(fault.Invalid, "%s %s", r.in("payload").path, r.reason)
}

func (r *refusal) ofSettings() error {
	if r == nil {
		return nil
	}
	return fault.New(fault.Invalid, "%s %s", strings.ReplaceAll(r.in("ubl_tr").path, "/", "."), r.reason)
}
