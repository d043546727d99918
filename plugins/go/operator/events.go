package operator

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/reference"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/apiserver"
	"oarlock.dev/sdk/internal/host"
	"oarlock.dev/sdk/internal/instance"
)

// recorder sends each Event before it returns, since nothing runs after a call. The host's Events
// have no annotations and no related object.
type recorder struct {
	scheme *runtime.Scheme
}

func (r recorder) record(regarding runtime.Object, eventType, reason, action, message string) {
	event := contract.Event{
		Warning: eventType == corev1.EventTypeWarning,
		Reason:  reason,
		Action:  action,
		Message: message,
	}
	if err := r.send(regarding, event); err != nil {
		instance.Log(host.Warn, fmt.Sprintf("cannot record the Event %s: %v", reason, err))
	}
}

func (r recorder) send(regarding runtime.Object, event contract.Event) error {
	if instance.IsBuilding() {
		return apiserver.ErrNoCluster
	}
	object, err := reference.GetReference(r.scheme, regarding)
	if err != nil {
		return err
	}
	event.Regarding = &contract.Regarding{
		APIVersion: object.APIVersion,
		Kind:       object.Kind,
		Namespace:  object.Namespace,
		Name:       object.Name,
		UID:        string(object.UID),
	}
	encoded, err := json.Marshal(event)
	if err != nil {
		return err
	}
	return host.RecordEvent(encoded)
}

// coreRecorder is what GetEventRecorderFor gives.
type coreRecorder struct{ recorder }

func (r coreRecorder) Event(object runtime.Object, eventType, reason, message string) {
	r.record(object, eventType, reason, "", message)
}

func (r coreRecorder) Eventf(object runtime.Object, eventType, reason, format string, arguments ...any) {
	r.record(object, eventType, reason, "", fmt.Sprintf(format, arguments...))
}

func (r coreRecorder) AnnotatedEventf(object runtime.Object, _ map[string]string, eventType, reason, format string, arguments ...any) {
	r.Eventf(object, eventType, reason, format, arguments...)
}

// eventsRecorder is what GetEventRecorder gives.
type eventsRecorder struct{ recorder }

func (r eventsRecorder) Eventf(regarding, _ runtime.Object, eventType, reason, action, format string, arguments ...any) {
	r.record(regarding, eventType, reason, action, fmt.Sprintf(format, arguments...))
}

func (r eventsRecorder) AnnotatedEventf(regarding, related runtime.Object, _ map[string]string, eventType, reason, action, format string, arguments ...any) {
	r.Eventf(regarding, related, eventType, reason, action, format, arguments...)
}
