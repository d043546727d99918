// Package controller has the nursery's reconcilers.
package controller

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "example.com/nursery/api/v1"
)

const (
	finalizer  = "nursery.example.com/compost"
	wildLabel  = "nursery.example.com/wild"
	indexOfBed = "bed"
)

// PlantReconciler looks after each Plant that is not labelled as wild.
type PlantReconciler struct {
	client.Client
	Recorder record.EventRecorder
}

// +kubebuilder:rbac:groups=nursery.example.com,resources=plants,verbs=get;list;watch;update;patch
// +kubebuilder:rbac:groups=nursery.example.com,resources=plants/status,verbs=get;update;patch
// +kubebuilder:rbac:groups=nursery.example.com,resources=plants/finalizers,verbs=update
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch;create;update;patch;delete;deletecollection
// +kubebuilder:rbac:groups="";events.k8s.io,resources=events,verbs=create;patch

// SetupWithManager also adds the index that BedReconciler uses.
func (r *PlantReconciler) SetupWithManager(mgr ctrl.Manager) error {
	bedOf := func(plant client.Object) []string { return []string{plant.(*v1.Plant).Spec.Bed} }
	if err := mgr.GetFieldIndexer().IndexField(context.Background(), &v1.Plant{}, indexOfBed, bedOf); err != nil {
		return err
	}
	onlyNewSpecs := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1.Plant{}, builder.WithPredicates(predicate.GenerationChangedPredicate{}, predicate.NewPredicateFuncs(isTended))).
		Owns(&corev1.ConfigMap{}).
		Watches(&v1.Bed{}, handler.EnqueueRequestsFromMapFunc(r.plantsIn), onlyNewSpecs).
		WithOptions(controller.Options{MaxConcurrentReconciles: 4}).
		Complete(r)
}

func isTended(plant client.Object) bool {
	return plant.GetLabels()[wildLabel] == ""
}

func (r *PlantReconciler) plantsIn(ctx context.Context, bed client.Object) []ctrl.Request {
	var plants v1.PlantList
	if err := r.List(ctx, &plants, client.InNamespace(bed.GetNamespace()), client.MatchingFields{indexOfBed: bed.GetName()}); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot list the Bed's Plants")
	}
	var requests []ctrl.Request
	for _, plant := range plants.Items {
		if isTended(&plant) {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&plant)})
		}
	}
	return requests
}

// Reconcile implements reconcile.Reconciler.
func (r *PlantReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	plant := &v1.Plant{}
	if err := r.Get(ctx, request.NamespacedName, plant); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if !plant.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, r.compost(ctx, plant)
	}
	if plant.Spec.Species == "weed" {
		r.Recorder.Event(plant, corev1.EventTypeWarning, "Weed", "Nobody tends a weed")
		return ctrl.Result{}, reconcile.TerminalError(errors.New("it is a weed"))
	}
	if controllerutil.AddFinalizer(plant, finalizer) {
		if err := r.Update(ctx, plant); err != nil {
			return ctrl.Result{}, err
		}
	}
	if err := r.tag(ctx, plant); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, r.report(ctx, plant)
}

func (r *PlantReconciler) tag(ctx context.Context, plant *v1.Plant) error {
	tag := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: plant.Namespace, Name: plant.Name + "-tag"}}
	_, err := controllerutil.CreateOrUpdate(ctx, r.Client, tag, func() error {
		tag.Data = map[string]string{"species": plant.Spec.Species}
		return ctrl.SetControllerReference(plant, tag, r.Scheme())
	})
	return err
}

func (r *PlantReconciler) report(ctx context.Context, plant *v1.Plant) error {
	rooted := metav1.Condition{Type: "Rooted", Status: metav1.ConditionTrue, Reason: "InBed", ObservedGeneration: plant.Generation}
	err := r.Get(ctx, client.ObjectKey{Namespace: plant.Namespace, Name: plant.Spec.Bed}, &v1.Bed{})
	if apierrors.IsNotFound(err) {
		rooted.Status = metav1.ConditionFalse
		rooted.Reason = "NoBed"
	} else if err != nil {
		return err
	}
	if !meta.SetStatusCondition(&plant.Status.Conditions, rooted) {
		return nil
	}
	return r.Status().Update(ctx, plant)
}

// compost leaves a record that outlives the Plant.
func (r *PlantReconciler) compost(ctx context.Context, plant *v1.Plant) error {
	before := plant.DeepCopy()
	if !controllerutil.RemoveFinalizer(plant, finalizer) {
		return nil
	}
	heap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: plant.Namespace, Name: plant.Name + "-compost"}}
	if err := r.Create(ctx, heap); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	r.Recorder.Eventf(heap, corev1.EventTypeNormal, "Composted", "It was a %s", plant.Spec.Species)
	return client.IgnoreNotFound(r.Patch(ctx, plant, client.MergeFrom(before)))
}
