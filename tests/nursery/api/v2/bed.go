// Package v2 has Beds whose length is in millimetres.
//
// +kubebuilder:object:generate=true
// +groupName=nursery.example.com
package v2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/conversion"

	v1 "example.com/nursery/api/v1"
)

// AddToScheme adds the kinds of this package.
func AddToScheme(scheme *runtime.Scheme) error {
	version := schema.GroupVersion{Group: v1.GroupVersion.Group, Version: "v2"}
	scheme.AddKnownTypes(version, &Bed{}, &BedList{})
	metav1.AddToGroupVersion(scheme, version)
	return nil
}

// Bed holds Plants.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type Bed struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   BedSpec      `json:"spec"`
	Status v1.BedStatus `json:"status,omitempty"`
}

// BedList is a list of Beds.
// +kubebuilder:object:root=true
type BedList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Bed `json:"items"`
}

// BedSpec is what a Bed should be.
type BedSpec struct {
	// +kubebuilder:validation:MultipleOf=10
	Millimetres int32 `json:"millimetres"`
}

// ConvertTo implements conversion.Convertible.
func (b *Bed) ConvertTo(hub conversion.Hub) error {
	stored := hub.(*v1.Bed)
	stored.ObjectMeta = b.ObjectMeta
	stored.Spec.Centimetres = b.Spec.Millimetres / 10
	stored.Status = b.Status
	return nil
}

// ConvertFrom implements conversion.Convertible.
func (b *Bed) ConvertFrom(hub conversion.Hub) error {
	stored := hub.(*v1.Bed)
	b.ObjectMeta = stored.ObjectMeta
	b.Spec.Millimetres = stored.Spec.Centimetres * 10
	b.Status = stored.Status
	return nil
}
