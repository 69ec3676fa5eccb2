// Package fault holds the errors that users may see: a stable code and a message that is safe to show.
package fault

import (
	"errors"
	"fmt"
)

// Code names a kind of refusal. Codes are part of the API and never change.
type Code string

// The codes.
const (
	Unreadable      Code = "unreadable"
	Invalid         Code = "invalid"
	TooLarge        Code = "too_large"
	Unauthorized    Code = "unauthorized"
	Forbidden       Code = "forbidden"
	Erased          Code = "erased"
	Taken           Code = "taken"
	TooSlow         Code = "too_slow"
	NotFound        Code = "not_found"
	WrongMethod     Code = "wrong_method"
	KeyTaken        Code = "key_taken"
	AlreadyNumbered Code = "already_numbered"
	WrongStatus     Code = "wrong_status"
	NotClear        Code = "not_clear"
	NumberUsed      Code = "number_used"
	Stale           Code = "stale"
	Halted          Code = "halted"
	Closed          Code = "closed"
	InUse           Code = "in_use"
	InFile          Code = "in_file"
	QueueFull       Code = "queue_full"
	RateLimited     Code = "rate_limited"
	Overloaded      Code = "overloaded"
	Unavailable     Code = "unavailable"
	Internal        Code = "internal"
)

// Error is a refusal with its cause.
type Error struct {
	Code    Code
	Message string
}

func (e *Error) Error() string { return e.Message }

// New returns a refusal. The message must not quote a payload or a secret.
func New(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// CodeOf returns the code in err's chain, or Internal.
func CodeOf(err error) Code {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code
	}
	return Internal
}
