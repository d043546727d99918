// Package nursery is what both main files do.
package nursery

import (
	"errors"

	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "example.com/nursery/api/v1"
	v2 "example.com/nursery/api/v2"
	"example.com/nursery/internal/controller"
	"example.com/nursery/internal/webhook"
)

// Scheme has the built-in kinds and the nursery's.
func Scheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(errors.Join(clientscheme.AddToScheme(scheme), v1.AddToScheme(scheme), v2.AddToScheme(scheme)))
	return scheme
}

// Setup adds the controllers and the webhooks.
func Setup(mgr ctrl.Manager) error {
	return errors.Join(SetupControllers(mgr), webhook.SetupWithManager(mgr))
}

// SetupControllers is all that the benchmark runs.
func SetupControllers(mgr ctrl.Manager) error {
	plants := &controller.PlantReconciler{Client: mgr.GetClient(), Recorder: mgr.GetEventRecorderFor("nursery")}
	beds := &controller.BedReconciler{Client: mgr.GetClient()}
	chores := &controller.ChoreReconciler{Client: mgr.GetClient()}
	return errors.Join(plants.SetupWithManager(mgr), beds.SetupWithManager(mgr), chores.SetupWithManager(mgr))
}
