//go:build controller_runtime_before_23

package operator

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
)

// complete gives the whole manager, and tells which kinds have a converter that is not a hub.
func complete(m *manager) (whole ctrl.Manager, hasConverter func(schema.GroupKind) bool) {
	return m, func(schema.GroupKind) bool { return false }
}
