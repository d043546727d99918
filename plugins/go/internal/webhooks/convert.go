package webhooks

import (
	"encoding/json"
	"errors"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/manifests"
)

// Where the builder registers its handler, for all kinds.
const conversionPath = "/convert"

// DescribeConversions gives the project's CRDs that have a hub and spokes, or a converter of their own.
func (s *Server) DescribeConversions(project *manifests.Project, scheme *runtime.Scheme, hasConverter func(schema.GroupKind) bool) ([]contract.Conversion, error) {
	var conversions []contract.Conversion
	for _, crd := range project.CRDs {
		if len(crd.Versions) < 2 || s.handlers[conversionPath] == nil {
			continue
		}
		kind := schema.GroupKind{Group: crd.Group, Kind: crd.Kind}
		isConverted := hasConverter(kind)
		var missing string
		for _, version := range crd.Versions {
			example, err := scheme.New(kind.WithVersion(version))
			if err != nil {
				missing = version
			} else if hasHub, _ := conversion.IsConvertible(scheme, example); hasHub {
				isConverted = true
			}
		}
		if !isConverted {
			continue
		}
		if missing != "" {
			return nil, fmt.Errorf("%s cannot be converted to its version %s: add that to the scheme", kind, missing)
		}
		conversions = append(conversions, contract.Conversion{Group: crd.Group, Plural: crd.Plural, Versions: crd.Versions})
	}
	return conversions, nil
}

// Convert has the handler convert objects to another version.
func (s *Server) Convert(request contract.ConversionRequest) ([]json.RawMessage, error) {
	asked := &apiextensionsv1.ConversionRequest{UID: reviewUID, DesiredAPIVersion: request.DesiredAPIVersion}
	for _, object := range request.Objects {
		asked.Objects = append(asked.Objects, rawObject(object))
	}
	review := apiextensionsv1.ConversionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "ConversionReview"},
		Request:  asked,
	}
	var answer apiextensionsv1.ConversionReview
	if err := s.exchange(conversionPath, review, &answer); err != nil {
		return nil, err
	}
	response := answer.Response
	if response == nil {
		return nil, errors.New("the handler's review has no response")
	}
	if response.Result.Status != metav1.StatusSuccess {
		return nil, errors.New(response.Result.Message)
	}
	converted := []json.RawMessage{}
	for _, object := range response.ConvertedObjects {
		converted = append(converted, object.Raw)
	}
	return converted, nil
}
