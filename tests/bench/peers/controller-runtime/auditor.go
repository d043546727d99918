package main

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type auditor struct{ client.Client }

func addAuditor(manager ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(manager).For(&corev1.Pod{}).Complete(&auditor{manager.GetClient()})
}

func (a *auditor) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var pod corev1.Pod
	if err := a.Get(ctx, request.NamespacedName, &pod); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	isUnpinned := func(container corev1.Container) bool { return strings.HasSuffix(container.Image, ":latest") }
	if _, isMarked := pod.Labels["unpinned"]; isMarked || !slices.ContainsFunc(pod.Spec.Containers, isUnpinned) {
		return ctrl.Result{}, nil
	}
	mark := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"unpinned":"true"}}}`))
	return ctrl.Result{}, a.Patch(ctx, &pod, mark)
}
