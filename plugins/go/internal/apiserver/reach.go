package apiserver

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// ErrNoCluster is what every request gets until the snapshot has been taken.
var ErrNoCluster = errors.New("the set-up runs when the plugin is built, where there is no cluster: " +
	"do this in a reconciler")

// IsCacheOnly is set in a handler, a predicate or a webhook, which reach no server. A read that
// asks for one is then answered from the cache.
var IsCacheOnly bool

// A set-up or a handler often drops an error, and with it a watch or an event.
var refusal error

// TakeRefusal gives the first request since it was last called that the sandbox kept from being
// answered, where it would have been natively.
func TakeRefusal() error {
	taken := refusal
	refusal = nil
	return taken
}

func noteRefusal(err error) error {
	if refusal == nil {
		refusal = err
	}
	return err
}

// NoCluster refuses a request of the set-up.
func NoCluster(request string) error {
	return noteRefusal(fmt.Errorf("cannot %s: %w", request, ErrNoCluster))
}

// noteIfRefused passes on the error of a read.
func noteIfRefused(err error) error {
	if err == nil {
		return nil
	}
	if status := StatusError(err, noResource, ""); apierrors.IsForbidden(status) || apierrors.IsServiceUnavailable(status) {
		noteRefusal(err)
	}
	return err
}
