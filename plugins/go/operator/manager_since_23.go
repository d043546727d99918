//go:build !controller_runtime_before_23

package operator

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"
)

// complete gives the whole manager, and tells which kinds have a converter that is not a hub.
func complete(m *manager) (whole ctrl.Manager, hasConverter func(schema.GroupKind) bool) {
	converters := conversion.NewRegistry()
	hasConverter = func(kind schema.GroupKind) bool {
		_, isRegistered := converters.GetConverter(kind)
		return isRegistered
	}
	return withRecorderOf(ctrl.Manager.GetEventRecorder, m, converters), hasConverter
}

// The recorder's type has another name in each version, so it is inferred from the method.
func withRecorderOf[Recorder any](_ func(ctrl.Manager, string) Recorder, m *manager, converters conversion.Registry) ctrl.Manager {
	return any(&newerManager[Recorder]{m, converters}).(ctrl.Manager)
}

type newerManager[Recorder any] struct {
	*manager
	converters conversion.Registry
}

func (m *newerManager[Recorder]) GetEventRecorder(string) Recorder {
	return any(eventsRecorder{recorder{m.options.Scheme}}).(Recorder)
}

func (m *newerManager[Recorder]) GetConverterRegistry() conversion.Registry {
	return m.converters
}
