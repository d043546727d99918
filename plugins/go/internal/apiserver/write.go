package apiserver

import (
	"encoding/json"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"oarlock.dev/sdk/contract"
)

var patchTypes = map[types.PatchType]contract.PatchType{
	types.MergePatchType:          contract.PatchTypeMerge,
	types.JSONPatchType:           contract.PatchTypeJSON,
	types.StrategicMergePatchType: contract.PatchTypeStrategic,
}

func write(request *request) ([]byte, error) {
	if types.PatchType(request.contentType) == types.ApplyPatchType && !json.Valid(request.body) {
		converted, err := yaml.ToJSON(request.body)
		if err != nil {
			// The parser's own text can quote a value.
			return nil, apierrors.NewBadRequest("the body of an apply is neither JSON nor YAML")
		}
		request.body = converted
	}
	if request.Namespace == "" {
		request.body = withoutNamespace(request.body)
	}
	written, err := send(request)
	if err != nil || !isOfSecrets(request.Collection) {
		return written, err
	}
	return withValues(request, written)
}

// withoutNamespace does what the API server does to the body for a cluster-scoped object.
func withoutNamespace(body []byte) []byte {
	var object, metadata map[string]json.RawMessage
	if json.Unmarshal(body, &object) != nil || json.Unmarshal(object["metadata"], &metadata) != nil {
		return body
	}
	delete(metadata, "namespace")
	object["metadata"] = encode(metadata)
	return encode(object)
}

func send(request *request) ([]byte, error) {
	options := contract.WriteOptions{
		Subresource:   contract.Subresource(request.subresource),
		ManagerSuffix: request.query.Get("fieldManager"),
		Force:         request.query.Get("force") == "true",
		Strict:        request.query.Get("fieldValidation") == metav1.FieldValidationStrict,
		DryRun:        request.isDryRun(),
		PatchType:     patchTypes[types.PatchType(request.contentType)],
	}
	isJSON := request.contentType == runtime.ContentTypeJSON || request.contentType == ""
	switch {
	case request.method == http.MethodPost && isJSON:
		return request.Create(request.body, encode(options))
	case request.method == http.MethodPut && isJSON:
		return request.Update(request.name, request.body, encode(options))
	case types.PatchType(request.contentType) == types.ApplyPatchType:
		return request.Apply(request.name, request.body, encode(options))
	case options.PatchType != "":
		return request.Patch(request.name, request.body, encode(options))
	default:
		return nil, unsupported("a plugin cannot send " + request.contentType + ": leave the client's ContentType as JSON")
	}
}
