package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Plant grows in a Bed.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type Plant struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   PlantSpec   `json:"spec"`
	Status PlantStatus `json:"status,omitempty"`
}

// PlantList is a list of Plants.
// +kubebuilder:object:root=true
type PlantList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Plant `json:"items"`
}

// PlantSpec is what a Plant should be.
type PlantSpec struct {
	Bed     string `json:"bed"`
	Species string `json:"species,omitempty"`
}

// PlantStatus is how a Plant is doing.
type PlantStatus struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
