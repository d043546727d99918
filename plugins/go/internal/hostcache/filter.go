package hostcache

import (
	"errors"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"oarlock.dev/sdk/internal/kinds"
)

var errSeveralNamespaces = errors.New("the cache's options list several namespaces: " +
	"leave them out, and list them in the Plugin's spec.namespaces")

// filter is what cache.Options say about one kind.
type filter struct {
	namespace string
	labels    labels.Selector
	fields    fields.Selector
	transform toolscache.TransformFunc
}

type filters struct {
	options cache.Options
	byKind  map[schema.GroupVersionKind]cache.ByObject
}

func newFilters(scheme *runtime.Scheme, options cache.Options) (*filters, error) {
	if len(options.DefaultNamespaces) > 1 {
		return nil, errSeveralNamespaces
	}
	all := &filters{options, map[schema.GroupVersionKind]cache.ByObject{}}
	for example, settings := range options.ByObject {
		if len(settings.Namespaces) > 1 {
			return nil, errSeveralNamespaces
		}
		gvk, err := apiutil.GVKForObject(example, scheme)
		if err != nil {
			return nil, err
		}
		all.byKind[gvk] = settings
	}
	return all, nil
}

// of lays the settings over each other in controller-runtime's order, the weakest first.
func (f *filters) of(kind kinds.Kind) filter {
	options := &f.options
	own := f.byKind[kind.GroupVersionKind]
	namespaces := own.Namespaces
	if namespaces == nil {
		namespaces = options.DefaultNamespaces
	}

	result := filter{labels: labels.Everything(), fields: fields.Everything()}
	if kind.Namespaced {
		for namespace := range namespaces {
			result.namespace = namespace
		}
	}
	result.override(options.DefaultLabelSelector, options.DefaultFieldSelector, options.DefaultTransform)
	if ofNamespace := options.DefaultNamespaces[result.namespace]; kind.Namespaced {
		result.override(ofNamespace.LabelSelector, ofNamespace.FieldSelector, ofNamespace.Transform)
	}
	result.override(own.Label, own.Field, own.Transform)
	ofBoth := own.Namespaces[result.namespace]
	result.override(ofBoth.LabelSelector, ofBoth.FieldSelector, ofBoth.Transform)
	return result
}

func (f *filter) override(byLabels labels.Selector, byFields fields.Selector, transform toolscache.TransformFunc) {
	if byLabels != nil {
		f.labels = byLabels
	}
	if byFields != nil {
		f.fields = byFields
	}
	if transform != nil {
		f.transform = transform
	}
}
