package controllers

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"oarlock.dev/sdk/contract"
)

// queue collects what handlers add, for the host's queue. That takes no delay from a handler.
type queue struct {
	keys []contract.Key
}

// take never gives nil, which would be null in JSON.
func (q *queue) take() []contract.Key {
	keys := append([]contract.Key{}, q.keys...)
	q.keys = nil
	return keys
}

func (q *queue) Add(request reconcile.Request) {
	q.keys = append(q.keys, contract.Key{Namespace: request.Namespace, Name: request.Name})
}

func (q *queue) AddAfter(request reconcile.Request, _ time.Duration) { q.Add(request) }
func (q *queue) AddRateLimited(request reconcile.Request)            { q.Add(request) }
func (q *queue) Len() int                                            { return len(q.keys) }

// The rest of the interface is for workers.

func (*queue) Get() (request reconcile.Request, isShutDown bool) { return request, true }
func (*queue) Done(reconcile.Request)                            {}
func (*queue) Forget(reconcile.Request)                          {}
func (*queue) NumRequeues(reconcile.Request) int                 { return 0 }
func (*queue) ShutDown()                                         {}
func (*queue) ShutDownWithDrain()                                {}
func (*queue) ShuttingDown() bool                                { return false }
