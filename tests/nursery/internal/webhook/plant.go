// Package webhook has the nursery's defaulter and validator, and registers its conversion.
package webhook

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v1 "example.com/nursery/api/v1"
)

// +kubebuilder:webhook:path=/mutate-nursery-example-com-v1-plant,mutating=true,failurePolicy=fail,sideEffects=None,groups=nursery.example.com,resources=plants,verbs=create,versions=v1,name=mplant.nursery.example.com,admissionReviewVersions=v1
// +kubebuilder:webhook:path=/validate-nursery-example-com-v1-plant,mutating=false,failurePolicy=fail,sideEffects=None,groups=nursery.example.com,resources=plants,verbs=create;update;delete,versions=v1,name=vplant.nursery.example.com,admissionReviewVersions=v1,timeoutSeconds=20

type plants struct {
	// It bypasses the cache natively.
	client.Reader
}

func (plants) Default(ctx context.Context, object runtime.Object) error {
	request, err := admission.RequestFromContext(ctx)
	if plant := object.(*v1.Plant); plant.Spec.Species == "" {
		plant.Spec.Species = fmt.Sprintf("%s's daisy", request.UserInfo.Username)
	}
	return err
}

func (p plants) ValidateCreate(ctx context.Context, object runtime.Object) (admission.Warnings, error) {
	plant := object.(*v1.Plant)
	err := p.Get(ctx, client.ObjectKey{Namespace: plant.Namespace, Name: plant.Spec.Bed}, &v1.Bed{})
	if apierrors.IsNotFound(err) {
		return admission.Warnings{"there is no bed " + plant.Spec.Bed}, nil
	}
	return nil, err
}

func (plants) ValidateUpdate(_ context.Context, before, after runtime.Object) (admission.Warnings, error) {
	if before.(*v1.Plant).Spec.Bed != after.(*v1.Plant).Spec.Bed {
		plant := after.(*v1.Plant)
		cause := field.Invalid(field.NewPath("spec", "bed"), plant.Spec.Bed, "a plant cannot change beds")
		return nil, apierrors.NewInvalid(v1.GroupVersion.WithKind("Plant").GroupKind(), plant.Name, field.ErrorList{cause})
	}
	return nil, nil
}

func (plants) ValidateDelete(_ context.Context, object runtime.Object) (admission.Warnings, error) {
	if object.(*v1.Plant).Spec.Species == "oak" {
		return nil, errors.New("an oak is protected")
	}
	return nil, nil
}
