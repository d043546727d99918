// Package wire has what the capabilities' packages share to make requests and to read replies.
package wire

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

// Encode is for the contract's types, which always have a JSON form.
func Encode(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}

// Decode reads the reply of a host call, or passes on its error.
func Decode[T any](reply []byte, err error) (T, error) {
	var value T
	if err != nil {
		return value, err
	}
	err = json.Unmarshal(reply, &value)
	return value, err
}

// Optional is nil for the zero value.
func Optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// Milliseconds rounds up, so that a short time does not become none. It is nil for no time.
func Milliseconds(duration time.Duration) *uint64 {
	if duration <= 0 {
		return nil
	}
	return Optional(uint64((duration-1)/time.Millisecond) + 1)
}

// WithDeadline makes a call that waits for the network, and gives it the time that ctx has left.
// Nothing else runs during a host call, so only a deadline can end one early.
func WithDeadline(ctx context.Context, call func(timeoutMs *uint64) ([]byte, error)) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	deadline, hasDeadline := ctx.Deadline()
	if !hasDeadline {
		return call(nil)
	}
	left := time.Until(deadline)
	if left <= 0 {
		return nil, context.DeadlineExceeded
	}
	reply, err := call(Milliseconds(left))
	// The context's own timer has had no turn to run.
	if err != nil && time.Until(deadline) <= 0 {
		return nil, lateError{err}
	}
	return reply, err
}

// lateError is both the host's failure and context.DeadlineExceeded.
type lateError struct{ cause error }

func (e lateError) Error() string {
	return fmt.Sprintf("%v: %v", context.DeadlineExceeded, e.cause)
}

func (e lateError) Unwrap() []error {
	return []error{context.DeadlineExceeded, e.cause}
}

// Timeout is what url.Error and os.IsTimeout ask.
func (e lateError) Timeout() bool {
	return true
}
