package apiserver

import (
	"errors"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"oarlock.dev/sdk/internal/host"
)

var noResource schema.GroupResource

type answer struct {
	code   int32
	reason metav1.StatusReason
}

// What the API server answers where the host gives each reason.
var answers = map[string]answer{
	"Denied":           {http.StatusForbidden, metav1.StatusReasonForbidden},
	"Forbidden":        {http.StatusForbidden, metav1.StatusReasonForbidden},
	"NotFound":         {http.StatusNotFound, metav1.StatusReasonNotFound},
	"UnknownKind":      {http.StatusNotFound, metav1.StatusReasonNotFound},
	"AlreadyExists":    {http.StatusConflict, metav1.StatusReasonAlreadyExists},
	"Conflict":         {http.StatusConflict, metav1.StatusReasonConflict},
	"Invalid":          {http.StatusUnprocessableEntity, metav1.StatusReasonInvalid},
	"Expired":          {http.StatusGone, metav1.StatusReasonExpired},
	"TooLarge":         {http.StatusRequestEntityTooLarge, metav1.StatusReasonRequestEntityTooLarge},
	"DisruptionBudget": {http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests},
	"Unavailable":      {http.StatusServiceUnavailable, metav1.StatusReasonServiceUnavailable},
}

// StatusError turns any error into one that the functions of apierrors can tell apart.
func StatusError(err error, resource schema.GroupResource, name string) *apierrors.StatusError {
	var already *apierrors.StatusError
	if errors.As(err, &already) {
		return already
	}
	var failure *host.Failure
	if !errors.As(err, &failure) {
		return apierrors.NewInternalError(err)
	}
	answer, isKnown := answers[failure.Reason]
	if !isKnown {
		return apierrors.NewInternalError(err)
	}
	if failure.Reason == "Invalid" && !isUnprocessable(failure.Message) {
		return apierrors.NewBadRequest(failure.Message)
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    answer.code,
		Reason:  answer.reason,
		Message: failure.Message,
		Details: &metav1.StatusDetails{
			Group:  resource.Group,
			Kind:   resource.Resource,
			Name:   name,
			Causes: causes(failure),
		},
	}}
}

// The host has one reason for the codes 400 and 422, which the server's words tell apart: those of
// validation, of a JSON Patch that does not apply, and the host's own for a Secret.
func isUnprocessable(message string) bool {
	return strings.Contains(message, " is invalid") ||
		strings.Contains(message, "due to an error in our request") ||
		strings.Contains(message, "answered 422")
}

// causes has those that controllers commonly test for.
func causes(failure *host.Failure) []metav1.StatusCause {
	var cause metav1.CauseType
	switch {
	case failure.Reason == "DisruptionBudget":
		cause = policyv1.DisruptionBudgetCause
	case failure.Reason == "Forbidden" && strings.Contains(failure.Message, "is being terminated"):
		cause = corev1.NamespaceTerminatingCause
	case failure.Reason == "Conflict" && strings.HasPrefix(failure.Message, "Apply failed"):
		cause = metav1.CauseTypeFieldManagerConflict
	default:
		return nil
	}
	return []metav1.StatusCause{{Type: cause, Message: failure.Message}}
}
