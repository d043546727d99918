package hostcache

import (
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/apiserver"
	"oarlock.dev/sdk/internal/host"
	"oarlock.dev/sdk/internal/kinds"
)

// form is a kind in one Go type: its own, unstructured, or metadata.
type form struct {
	gvk    schema.GroupVersionKind
	goType reflect.Type
}

// View is the objects of one kind, in one form, that the cache's options let through.
type View struct {
	Kind kinds.Kind
	form form
	filter
}

func (c *Cache) viewOf(example runtime.Object) (*View, error) {
	gvk, err := apiutil.GVKForObject(example, c.scheme)
	if err != nil {
		return nil, err
	}
	return c.view(form{gvk, reflect.TypeOf(example).Elem()})
}

func (c *Cache) viewOfList(list client.ObjectList) (*View, error) {
	gvk, err := apiutil.GVKForObject(list, c.scheme)
	if err != nil {
		return nil, err
	}
	gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	items, err := meta.GetItemsPtr(list)
	if err != nil {
		return nil, err
	}
	itemType := reflect.TypeOf(items).Elem().Elem()
	if itemType.Kind() == reflect.Pointer {
		itemType = itemType.Elem()
	}
	return c.view(form{gvk, itemType})
}

func (c *Cache) view(form form) (*View, error) {
	kind, err := c.mapper.Find(form.gvk)
	if err != nil {
		return nil, err
	}
	return &View{Kind: kind, form: form, filter: c.filters.of(kind)}, nil
}

// IsMetadataOnly is whether its objects are PartialObjectMetadata.
func (v *View) IsMetadataOnly() bool {
	return v.form.goType == reflect.TypeFor[metav1.PartialObjectMetadata]()
}

// Watch asks the host for these objects.
func (v *View) Watch() contract.Watch {
	return contract.Watch{
		APIVersion:    v.Kind.APIVersion(),
		Plural:        v.Kind.Plural,
		Namespace:     v.namespace,
		LabelSelector: v.labels.String(),
		FieldSelector: v.fields.String(),
		MetadataOnly:  v.IsMetadataOnly(),
	}
}

// New gives an empty object.
func (v *View) New() client.Object {
	object := reflect.New(v.form.goType).Interface().(client.Object)
	object.GetObjectKind().SetGroupVersionKind(v.form.gvk)
	return object
}

func (v *View) collection(namespace string) host.Collection {
	if !v.Kind.Namespaced {
		namespace = ""
	}
	return host.Collection{APIVersion: v.Kind.APIVersion(), Plural: v.Kind.Plural, Namespace: namespace}
}

func (v *View) decode(encoded []byte) (client.Object, error) {
	object := v.New()
	if err := json.Unmarshal(encoded, object); err != nil {
		return nil, err
	}
	object.GetObjectKind().SetGroupVersionKind(v.form.gvk)
	if v.transform == nil {
		return object, nil
	}
	transformed, err := v.transform(object)
	if err != nil {
		return nil, err
	}
	return transformed.(client.Object), nil
}

// DecodeEvent reads one side of a change, which is nil if there is no object on that side.
func (v *View) DecodeEvent(encoded []byte) (client.Object, error) {
	if len(encoded) == 0 || string(encoded) == "null" {
		return nil, nil
	}
	complete, err := apiserver.WithStandIns(v.collection(""), encoded)
	if err != nil {
		return nil, err
	}
	return v.decode(complete)
}
