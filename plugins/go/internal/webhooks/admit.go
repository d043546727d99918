package webhooks

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"oarlock.dev/sdk/contract"
)

// A handler copies it to its answer. The host keeps the real one.
const reviewUID = "oarlock"

// Admit asks the hook's handler about a write.
func (s *Server) Admit(request contract.AdmissionRequest) (contract.AdmissionReply, error) {
	var reply contract.AdmissionReply
	asked, err := admissionRequest(request)
	if err != nil {
		return reply, err
	}
	review := admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request:  asked,
	}
	var answer admissionv1.AdmissionReview
	if err := s.exchange(s.pathOfHook[request.Hook], review, &answer); err != nil {
		return reply, err
	}
	response := answer.Response
	if response == nil {
		return reply, errors.New("the handler's review has no response")
	}

	reply.Warnings = response.Warnings
	if !response.Allowed {
		status := ptr.Deref(response.Result, metav1.Status{})
		reply.Invalid = status.Reason == metav1.StatusReasonInvalid
		reply.Denial = cmp.Or(status.Message, string(status.Reason), "the webhook gave no reason")
		return reply, nil
	}
	if len(response.Patch) == 0 {
		return reply, nil
	}
	patch, err := jsonpatch.DecodePatch(response.Patch)
	if err != nil || len(patch) == 0 {
		return reply, err
	}
	reply.Object, err = patch.Apply(request.Object)
	return reply, err
}

func admissionRequest(request contract.AdmissionRequest) (*admissionv1.AdmissionRequest, error) {
	object := rawObject(request.Object)
	oldObject := rawObject(request.OldObject)
	present := object.Raw
	if present == nil {
		present = oldObject.Raw
	}
	var typeMeta metav1.TypeMeta
	if present != nil {
		if err := json.Unmarshal(present, &typeMeta); err != nil {
			return nil, err
		}
	}
	kind := metav1.GroupVersionKind(typeMeta.GroupVersionKind())
	plural, subresource, _ := strings.Cut(request.Plural, "/")
	groupVersion := schema.FromAPIVersionAndKind(request.APIVersion, "").GroupVersion()
	resource := metav1.GroupVersionResource(groupVersion.WithResource(plural))

	user := authenticationv1.UserInfo{
		Username: request.User.Username,
		UID:      request.User.UID,
		Groups:   request.User.Groups,
		Extra:    map[string]authenticationv1.ExtraValue{},
	}
	for key, values := range request.User.Extra {
		user.Extra[key] = values
	}
	return &admissionv1.AdmissionRequest{
		UID:                reviewUID,
		Kind:               kind,
		Resource:           resource,
		SubResource:        subresource,
		RequestKind:        &kind,
		RequestResource:    &resource,
		RequestSubResource: subresource,
		Name:               request.Name,
		Namespace:          request.Namespace,
		Operation:          admissionv1.Operation(strings.ToUpper(string(request.Operation))),
		UserInfo:           user,
		Object:             object,
		OldObject:          oldObject,
		DryRun:             &request.DryRun,
	}, nil
}

func rawObject(encoded json.RawMessage) runtime.RawExtension {
	if string(encoded) == "null" {
		return runtime.RawExtension{}
	}
	return runtime.RawExtension{Raw: encoded}
}
