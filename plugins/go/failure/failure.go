// Package failure tells why a call to one of the host's capabilities failed.
//
// The Kubernetes client's errors are not among these. Test those with apimachinery's errors package.
package failure

import (
	"errors"

	"oarlock.dev/sdk/internal/host"
)

// Reason is why a host call failed. Later hosts may give other reasons than those below.
type Reason string

// The reasons.
const (
	// Denied: the needs or the grants do not allow it. The error's text has a rule that would.
	Denied Reason = "Denied"
	// Forbidden: the server refused it.
	Forbidden          Reason = "Forbidden"
	NotFound           Reason = "NotFound"
	AlreadyExists      Reason = "AlreadyExists"
	Conflict           Reason = "Conflict"
	Invalid            Reason = "Invalid"
	UnknownKind        Reason = "UnknownKind"
	Unavailable        Reason = "Unavailable"
	FailedPrecondition Reason = "FailedPrecondition"
	DisruptionBudget   Reason = "DisruptionBudget"
	TooLarge           Reason = "TooLarge"
	RenderFailed       Reason = "RenderFailed"
	// NoHost: the code runs natively, as in a unit test.
	NoHost Reason = "NoHost"
)

// ReasonOf is the reason of the host call that caused err. It is empty if none did.
func ReasonOf(err error) Reason {
	var failure *host.Failure
	if !errors.As(err, &failure) {
		return ""
	}
	return Reason(failure.Reason)
}

// Is says whether err was caused by a host call that failed for this reason.
func Is(err error, reason Reason) bool {
	return reason != "" && ReasonOf(err) == reason
}
