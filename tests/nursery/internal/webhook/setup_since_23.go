//go:build !controller_runtime_before_23

package webhook

import (
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "example.com/nursery/api/v1"
)

// SetupWithManager registers every webhook.
func SetupWithManager(mgr ctrl.Manager) error {
	hooks := plants{mgr.GetAPIReader()}
	if err := ctrl.NewWebhookManagedBy(mgr, &v1.Plant{}).WithCustomDefaulter(hooks).WithCustomValidator(hooks).Complete(); err != nil {
		return err
	}
	return ctrl.NewWebhookManagedBy(mgr, &v1.Bed{}).Complete()
}
