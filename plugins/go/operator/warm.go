package operator

import (
	"context"
	"encoding/json"

	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/manifests"
)

// warmUp fills the caches that JSON and the client keep for each type, or every call would. Only
// the attempts matter, so their errors are dropped.
func (m *manager) warmUp(project *manifests.Project) {
	examples := []any{
		&contract.Request{}, &contract.Outcome{}, &contract.MapRequest{}, &contract.Key{},
		&contract.AdmissionRequest{}, &contract.AdmissionReply{}, &contract.ConversionRequest{},
		&contract.GetOptions{}, &contract.ListOptions{}, &contract.WriteOptions{},
		&contract.DeleteOptions{}, &contract.Event{}, &contract.DiscoveryQuery{}, &contract.Discovered{},
		&metav1.Status{}, &metav1.DeleteOptions{}, &metav1.PartialObjectMetadata{},
		&admissionv1.AdmissionReview{}, &apiextensionsv1.ConversionReview{},
		m.options.Config,
	}
	for _, kind := range m.mapper.Known {
		typed, _ := m.options.Scheme.New(kind.GroupVersionKind)
		object, isInScheme := typed.(client.Object)
		if !isInScheme || !project.Names(kind.Group, kind.Plural) {
			continue
		}
		examples = append(examples, object)
		// The client would keep the scope of any other, which is a guess.
		if kind.IsCertain {
			m.warmUpClient(object)
		}
	}
	for _, example := range examples {
		_, _ = json.Marshal(example)
		_ = json.Unmarshal([]byte("{}"), example)
		_ = utiljson.Unmarshal([]byte("{}"), example)
	}
}

func (m *manager) warmUpClient(object client.Object) {
	ctx := context.Background()
	object.SetNamespace("a")
	object.SetName("a")
	_ = m.apiReader.Get(ctx, client.ObjectKeyFromObject(object), object)
	_ = m.client.Create(ctx, object)
	_ = m.client.Update(ctx, object)
	_ = m.client.Patch(ctx, object, client.MergeFrom(object))
}
