package apiserver

import (
	"bytes"
	"encoding/json"
	"fmt"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/host"
)

// Get reads one object. It fails rather than give a Secret without its values.
func Get(collection host.Collection, name string, options contract.GetOptions) ([]byte, error) {
	object, err := collection.Get(name, encode(options))
	if err != nil {
		return nil, noteIfRefused(err)
	}
	return object, RequireValues(collection, object, options.MetadataOnly)
}

// List reads many objects, of which a Secret may lack its values: see RequireValues.
func List(collection host.Collection, options contract.ListOptions) ([][]byte, error) {
	items, err := collection.List(encode(options))
	return items, noteIfRefused(err)
}

func get(request *request) ([]byte, error) {
	return Get(request.Collection, request.name, contract.GetOptions{
		Live:         !IsCacheOnly,
		MetadataOnly: request.metadataOnly,
		Subresource:  contract.Subresource(request.subresource),
	})
}

func listLive(request *request, metadataOnly bool) ([][]byte, error) {
	return List(request.Collection, contract.ListOptions{
		Live:          !IsCacheOnly,
		MetadataOnly:  metadataOnly,
		LabelSelector: request.query.Get("labelSelector"),
		FieldSelector: request.query.Get("fieldSelector"),
	})
}

// list gives everything in one page, as a server may whatever the limit.
func (t transport) list(request *request) ([]byte, error) {
	items, err := listLive(request, request.metadataOnly)
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		if err := RequireValues(request.Collection, item, request.metadataOnly); err != nil {
			return nil, err
		}
	}
	kind, err := t.mapper.KindFor(request.groupVersion().WithResource(request.Plural))
	if err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, `{"apiVersion":%s,"kind":%s,"metadata":{},"items":[%s]}`,
		encode(request.APIVersion), encode(kind.Kind+"List"), bytes.Join(items, []byte(","))), nil
}

// encode is for values that always have a form in JSON.
func encode(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}
