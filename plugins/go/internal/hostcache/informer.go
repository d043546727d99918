package hostcache

import (
	"errors"
	"time"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

// Subscription is a handler that has been added to an informer.
type Subscription struct {
	View    *View
	Handler toolscache.ResourceEventHandler
}

type recording struct {
	subscriptions []Subscription
	err           error
}

// Record gives the handlers that a source adds as it starts.
func (c *Cache) Record(start func() error) ([]Subscription, error) {
	recorded := &recording{}
	c.recording = recorded
	err := start()
	c.recording = nil
	return recorded.subscriptions, errors.Join(recorded.err, err)
}

type informer struct {
	// It stands in for the methods that only some versions have, and that no source calls.
	cache.Informer
	cache *Cache
	view  *View
}

type registration struct {
	toolscache.ResourceEventHandlerRegistration
}

func (registration) HasSynced() bool { return true }

func (i informer) AddEventHandler(handler toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	recorded := i.cache.recording
	if recorded == nil {
		return nil, errors.New("a plugin keeps no state between events, so a handler on an informer " +
			"cannot work: watch the kind from a controller")
	}
	recorded.subscriptions = append(recorded.subscriptions, Subscription{i.view, handler})
	return registration{}, nil
}

func (i informer) AddEventHandlerWithResyncPeriod(handler toolscache.ResourceEventHandler, _ time.Duration) (toolscache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandler(handler)
}

func (informer) RemoveEventHandler(toolscache.ResourceEventHandlerRegistration) error {
	return errors.New("a plugin's handlers are fixed when it is built, so none can be removed")
}

func (informer) AddIndexers(toolscache.Indexers) error {
	return errors.New("a plugin's informer has no store to index: use the manager's GetFieldIndexer")
}

func (informer) HasSynced() bool { return true }

func (informer) IsStopped() bool { return false }
