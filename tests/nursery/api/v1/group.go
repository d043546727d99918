// Package v1 has the nursery's kinds, as they are stored.
//
// +kubebuilder:object:generate=true
// +groupName=nursery.example.com
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

//go:generate go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0 object crd rbac:roleName=nursery webhook paths=../../... output:crd:dir=../../config/crd/bases output:rbac:dir=../../config/rbac output:webhook:dir=../../config/webhook

// GroupVersion is that of this package.
var GroupVersion = schema.GroupVersion{Group: "nursery.example.com", Version: "v1"}

// AddToScheme adds the kinds of this package.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Bed{}, &BedList{}, &Plant{}, &PlantList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
