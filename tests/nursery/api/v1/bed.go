package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Bed holds Plants.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:storageversion
type Bed struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   BedSpec   `json:"spec"`
	Status BedStatus `json:"status,omitempty"`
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
	// +kubebuilder:validation:Minimum=1
	Centimetres int32 `json:"centimetres"`
}

// BedStatus is what is in a Bed.
type BedStatus struct {
	Plants []string `json:"plants,omitempty"`
}

// Hub marks the version that the others are converted through.
func (*Bed) Hub() {}
