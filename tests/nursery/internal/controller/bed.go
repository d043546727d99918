package controller

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	v1 "example.com/nursery/api/v1"
)

// BedReconciler looks after Beds, and notes those that a Plant names but that do not exist.
type BedReconciler struct {
	client.Client
}

// +kubebuilder:rbac:groups=nursery.example.com,resources=beds,verbs=get;list;watch
// +kubebuilder:rbac:groups=nursery.example.com,resources=beds/status,verbs=patch
// +kubebuilder:rbac:groups=nursery.example.com,resources=beds/finalizers,verbs=update
// +kubebuilder:rbac:groups="",resources=serviceaccounts,verbs=list;watch;create;patch

// SetupWithManager adds the controller.
func (r *BedReconciler) SetupWithManager(mgr ctrl.Manager) error {
	bedOf := func(_ context.Context, plant client.Object) []ctrl.Request {
		bed := client.ObjectKey{Namespace: plant.GetNamespace(), Name: plant.(*v1.Plant).Spec.Bed}
		return []ctrl.Request{{NamespacedName: bed}}
	}
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1.Bed{}).
		Owns(&corev1.ServiceAccount{}, builder.OnlyMetadata, builder.MatchEveryOwner).
		Watches(&v1.Plant{}, handler.EnqueueRequestsFromMapFunc(bedOf)).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *BedReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	bed := &v1.Bed{}
	if err := r.Get(ctx, request.NamespacedName, bed); apierrors.IsNotFound(err) {
		wish := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, Name: request.Name + "-wanted"}}
		return ctrl.Result{}, client.IgnoreAlreadyExists(r.Create(ctx, wish))
	} else if err != nil {
		return ctrl.Result{}, err
	}
	if err := r.hireGardener(ctx, bed); err != nil {
		return ctrl.Result{}, err
	}

	var plants v1.PlantList
	if err := r.List(ctx, &plants, client.InNamespace(bed.Namespace), client.MatchingFields{indexOfBed: bed.Name}); err != nil {
		return ctrl.Result{}, err
	}
	before := bed.DeepCopy()
	bed.Status.Plants = nil
	for _, plant := range plants.Items {
		bed.Status.Plants = append(bed.Status.Plants, plant.Name)
	}
	slices.Sort(bed.Status.Plants)
	if slices.Equal(bed.Status.Plants, before.Status.Plants) {
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, r.Status().Patch(ctx, bed, client.MergeFrom(before))
}

func (r *BedReconciler) hireGardener(ctx context.Context, bed *v1.Bed) error {
	gardener := &corev1.ServiceAccount{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"},
		ObjectMeta: metav1.ObjectMeta{Namespace: bed.Namespace, Name: bed.Name + "-gardener"},
	}
	if err := controllerutil.SetOwnerReference(bed, gardener, r.Scheme()); err != nil {
		return err
	}
	return r.Patch(ctx, gardener, client.Apply, client.FieldOwner("nursery"), client.ForceOwnership)
}
