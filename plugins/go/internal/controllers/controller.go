// Package controllers takes the controllers that controller-runtime's builder makes, says what
// they watch, and runs their parts one call at a time. None is ever started: the host has the
// queue and the workers.
package controllers

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"oarlock.dev/sdk/contract"
)

// Controller is one of controller-runtime's.
type Controller struct {
	// Name is the one that the set-up gave.
	Name string

	reconciler  reconcile.Reconciler
	newLogger   func(*reconcile.Request) logr.Logger
	concurrency int
	timeout     time.Duration
	// Where the controller keeps the sources that it has yet to start.
	sources *[]source.Source
	// The places of those that Owns has added.
	fromOwns map[int]bool
	// How many there were when the set-up ended.
	declared int
	// The primary one is the first.
	watches []*watch
	queue   queue
}

// Adopt reads a controller's fields, which is why the SDK works only with versions that it knows.
// It refuses any other runnable.
func Adopt(runnable manager.Runnable) (*Controller, error) {
	fields := reflect.Indirect(reflect.ValueOf(runnable))
	if fields.Kind() != reflect.Struct || !fields.FieldByName("startWatches").IsValid() {
		return nil, fmt.Errorf("a plugin has nothing that runs in the background, so %T cannot be added to "+
			"the manager: leave it out, or have operator.Every call its work", runnable)
	}
	name := fields.FieldByName("Name").String()
	if _, hasUsualKeys := runnable.(controller.Controller); !hasUsualKeys {
		return nil, fmt.Errorf("the controller %s has its own type of request, and the host's queue holds "+
			"a namespace and a name: use reconcile.Request", name)
	}
	adopted := &Controller{
		Name:        name,
		reconciler:  fields.FieldByName("Do").Interface().(reconcile.Reconciler),
		newLogger:   fields.FieldByName("LogConstructor").Interface().(func(*reconcile.Request) logr.Logger),
		concurrency: int(fields.FieldByName("MaxConcurrentReconciles").Int()),
		sources:     (*[]source.Source)(fields.FieldByName("startWatches").Addr().UnsafePointer()),
		fromOwns:    map[int]bool{},
	}
	if timeout := fields.FieldByName("ReconciliationTimeout"); timeout.IsValid() {
		adopted.timeout = time.Duration(timeout.Int())
	}
	return adopted, nil
}

// ExpectOwns notes that the next source comes from the builder's Owns.
func (c *Controller) ExpectOwns() {
	c.fromOwns[len(*c.sources)] = true
}

// Describe is for a controller that has been opened. It leaves the name to the caller.
func (c *Controller) Describe(resync time.Duration) contract.Controller {
	concurrency := uint32(c.concurrency)
	described := contract.Controller{
		Primary:      c.watches[0].described,
		Concurrency:  &concurrency,
		Deletions:    true,
		AnyKey:       true,
		StrictFilter: true,
		// Before 0.23, controller-runtime's own queue does, and operators rely on it.
		KeepsRequeues: true,
	}
	if resync > 0 {
		milliseconds := uint64(max(resync, time.Second).Milliseconds())
		described.ResyncMs = &milliseconds
	}
	for _, other := range c.watches[1:] {
		described.Watches = append(described.Watches, other.described)
	}
	return described
}

// Reconcile runs the reconciler.
func (c *Controller) Reconcile(request reconcile.Request) contract.Outcome {
	ctx := log.IntoContext(context.Background(), c.newLogger(&request))
	if c.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.timeout)
		defer cancel()
	}
	return Outcome(c.reconciler.Reconcile(ctx, request))
}

// Outcome says in the host's terms how a reconcile ended.
func Outcome(result reconcile.Result, err error) contract.Outcome {
	switch {
	case err != nil:
		return contract.Outcome{
			Result:    contract.OutcomeError,
			Message:   err.Error(),
			Permanent: errors.Is(err, reconcile.TerminalError(nil)),
		}
	case result.RequeueAfter > 0:
		// Rounded up, so that what is waited for has come by then.
		milliseconds := uint64(result.RequeueAfter-1)/uint64(time.Millisecond) + 1
		return contract.Outcome{Result: contract.OutcomeRequeue, AfterMs: milliseconds}
	case result.Requeue:
		return contract.Outcome{Result: contract.OutcomeRetry}
	default:
		return contract.Outcome{Result: contract.OutcomeDone}
	}
}
