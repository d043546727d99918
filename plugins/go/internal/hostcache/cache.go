// Package hostcache is controller-runtime's cache.Cache over the host's watches. It holds no
// object: it notes what the set-up watches and indexes, and reads from the host.
package hostcache

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"oarlock.dev/sdk/internal/instance"
	"oarlock.dev/sdk/internal/kinds"
)

var errTooLate = errors.New("a plugin's watches and indexes are fixed when it is built: add this one in the set-up")

// Cache implements cache.Cache.
type Cache struct {
	// Views has all that the set-up has asked an informer for.
	Views []*View

	scheme  *runtime.Scheme
	mapper  *kinds.Mapper
	filters *filters
	indexes map[indexKey]client.IndexerFunc
	// Set while a source is being started.
	recording *recording
}

type indexKey struct {
	form  form
	field string
}

// New narrows watches and reads as the options say.
func New(scheme *runtime.Scheme, mapper *kinds.Mapper, options cache.Options) (*Cache, error) {
	filters, err := newFilters(scheme, options)
	if err != nil {
		return nil, err
	}
	return &Cache{scheme: scheme, mapper: mapper, filters: filters, indexes: map[indexKey]client.IndexerFunc{}}, nil
}

// watch notes that the host is to cache the objects of this type.
func (c *Cache) watch(example client.Object) (*View, error) {
	view, err := c.viewOf(example)
	if err != nil {
		return nil, fmt.Errorf("cannot watch %T: %w. It must be in the scheme and in a role, "+
			"and if its plural is unusual, its CRD in crds/external", example, err)
	}
	for _, known := range c.Views {
		if known.form == view.form {
			return known, nil
		}
	}
	if !instance.IsBuilding() {
		return nil, errTooLate
	}
	c.Views = append(c.Views, view)
	return view, nil
}

// GetInformer gives one that only a controller's source can listen to.
func (c *Cache) GetInformer(_ context.Context, example client.Object, _ ...cache.InformerGetOption) (cache.Informer, error) {
	view, err := c.watch(example)
	if err != nil && c.recording != nil {
		// The source would only log it, and try again for ever.
		c.recording.err = err
		err = nil
	}
	return informer{cache: c, view: view}, err
}

// GetInformerForKind implements cache.Informers.
func (c *Cache) GetInformerForKind(ctx context.Context, gvk schema.GroupVersionKind, _ ...cache.InformerGetOption) (cache.Informer, error) {
	typed, _ := c.scheme.New(gvk)
	example, isInScheme := typed.(client.Object)
	if !isInScheme {
		example = &unstructured.Unstructured{}
	}
	example.GetObjectKind().SetGroupVersionKind(gvk)
	return c.GetInformer(ctx, example)
}

// IndexField implements client.FieldIndexer.
func (c *Cache) IndexField(_ context.Context, example client.Object, field string, extract client.IndexerFunc) error {
	if !instance.IsBuilding() {
		return errTooLate
	}
	view, err := c.watch(example)
	if err != nil {
		return err
	}
	key := indexKey{view.form, field}
	if c.indexes[key] != nil {
		return fmt.Errorf("indexer conflict: %s has an index named %s already", view.Kind.Kind, field)
	}
	c.indexes[key] = extract
	return nil
}

// RemoveInformer implements cache.Informers.
func (c *Cache) RemoveInformer(context.Context, client.Object) error {
	return errors.New("a plugin's watches are fixed when it is built, so none can be removed")
}

// Start has nothing to do, since the host runs the watches.
func (c *Cache) Start(context.Context) error {
	return nil
}

// WaitForCacheSync need not wait, since the host does before it calls the plugin.
func (c *Cache) WaitForCacheSync(context.Context) bool {
	return true
}
