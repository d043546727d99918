package main

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	metav1apply "k8s.io/client-go/applyconfigurations/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

var data = map[string]string{"message": "hello"}

type publisher struct {
	client.Client
	name string
}

func addPublisher(manager ctrl.Manager, name string, index int) error {
	isStale := func(object client.Object) bool { return !maps.Equal(object.(*corev1.ConfigMap).Data, data) }
	// Drops the echo of each write, as the plugin's watch does.
	notOwnWrites := predicate.Funcs{
		CreateFunc: func(change event.CreateEvent) bool { return isStale(change.Object) },
		UpdateFunc: func(change event.UpdateEvent) bool { return isStale(change.ObjectNew) },
	}
	return ctrl.NewControllerManagedBy(manager).
		Named(fmt.Sprintf("publisher-%d", index)).
		For(&corev1.Namespace{}).
		Owns(&corev1.ConfigMap{}, builder.WithPredicates(notOwnWrites)).
		Complete(&publisher{manager.GetClient(), name})
}

func (p *publisher) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var namespace corev1.Namespace
	if err := p.Get(ctx, request.NamespacedName, &namespace); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	var existing corev1.ConfigMap
	err := p.Get(ctx, client.ObjectKey{Namespace: namespace.Name, Name: p.name}, &existing)
	if client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	}
	isDue := resyncPeriod() != nil || !maps.Equal(existing.Data, data)
	if !isDue || namespace.DeletionTimestamp != nil {
		return ctrl.Result{}, nil
	}
	owner := metav1apply.OwnerReference().
		WithAPIVersion("v1").WithKind("Namespace").WithName(namespace.Name).WithUID(namespace.UID).WithController(true)
	desired := corev1apply.ConfigMap(p.name, namespace.Name).WithOwnerReferences(owner).WithData(data)
	return ctrl.Result{}, p.Apply(ctx, desired, client.FieldOwner("publisher"), client.ForceOwnership)
}
