package apiserver

import (
	"encoding/json"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"oarlock.dev/sdk/contract"
)

var success = []byte(`{"apiVersion":"v1","kind":"Status","status":"Success"}`)

func remove(request *request) ([]byte, error) {
	var asked metav1.DeleteOptions
	if err := decodeBody(request, &asked); err != nil {
		return nil, err
	}
	return success, request.Delete(request.name, encode(deleteOptions(request, asked)))
}

// removeAll deletes one object after the other, so that the host checks and counts each.
func removeAll(request *request) ([]byte, error) {
	var asked metav1.DeleteOptions
	if err := decodeBody(request, &asked); err != nil {
		return nil, err
	}
	items, err := listLive(request, true)
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		var object metav1.PartialObjectMetadata
		if err := json.Unmarshal(item, &object); err != nil {
			return nil, err
		}
		if object.Namespace != request.Namespace {
			return nil, unsupported("a collection is deleted in one namespace: name that")
		}
		options := deleteOptions(request, asked)
		if options.UID == "" {
			options.UID = string(object.UID)
		}
		err := request.Delete(object.Name, encode(options))
		if err != nil && !apierrors.IsNotFound(StatusError(err, request.resource(), object.Name)) {
			return nil, err
		}
	}
	return success, nil
}

func evict(request *request) ([]byte, error) {
	var eviction policyv1.Eviction
	if err := decodeBody(request, &eviction); err != nil {
		return nil, err
	}
	asked := ptr.Deref(eviction.DeleteOptions, metav1.DeleteOptions{})
	return success, request.Evict(request.name, encode(deleteOptions(request, asked)))
}

func decodeBody(request *request, into any) error {
	if len(request.body) == 0 {
		return nil
	}
	if err := json.Unmarshal(request.body, into); err != nil {
		return apierrors.NewBadRequest("the options of a delete must be JSON: " + err.Error())
	}
	return nil
}

func deleteOptions(request *request, asked metav1.DeleteOptions) contract.DeleteOptions {
	options := contract.DeleteOptions{
		DryRun:      request.isDryRun() || len(asked.DryRun) > 0,
		Propagation: contract.Propagation(ptr.Deref(asked.PropagationPolicy, "")),
	}
	if ptr.Deref(asked.OrphanDependents, false) {
		options.Propagation = contract.PropagationOrphan
	}
	if seconds := asked.GracePeriodSeconds; seconds != nil {
		// The server takes a negative period for one second.
		period := min(*seconds, 1<<32-1)
		if period < 0 {
			period = 1
		}
		options.GracePeriodSeconds = ptr.To(uint32(period))
	}
	if asked.Preconditions != nil {
		options.UID = string(ptr.Deref(asked.Preconditions.UID, ""))
		options.ResourceVersion = ptr.Deref(asked.Preconditions.ResourceVersion, "")
	}
	return options
}
