package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;create;patch
// +kubebuilder:rbac:groups=apps,resources=deployments/scale,verbs=get;update
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;create
// +kubebuilder:rbac:groups="",resources=pods/eviction,verbs=create
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=clusterroles,verbs=create
// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

// calls notes how each call ends, in terms that must be the same natively and in a plugin.
type calls struct {
	client.Client
	ctx       context.Context
	manager   ctrl.Manager
	live      client.Reader
	namespace string
	report    report
}

func makeCalls(ctx context.Context, mgr ctrl.Manager, namespace string) report {
	c := &calls{mgr.GetClient(), ctx, mgr, mgr.GetAPIReader(), namespace, report{}}
	c.write()
	c.patch()
	c.read()
	c.remove()
	c.useSubresources()
	c.discover()
	c.useNewerMethods()
	return c.report
}

func (c *calls) note(name string, err error, seen ...any) {
	switch {
	case err == nil:
		c.report[name] = fmt.Sprint(append([]any{"ok"}, seen...))
	case meta.IsNoMatchError(err):
		c.report[name] = "no match"
	case apierrors.ReasonForError(err) != metav1.StatusReasonUnknown:
		c.report[name] = string(apierrors.ReasonForError(err))
	default:
		c.report[name] = "another error"
	}
}

func (c *calls) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: c.namespace, Name: name, Labels: map[string]string{"tool": name}}
}

func (c *calls) tool(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: c.named(name)}
}

func (c *calls) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: c.namespace, Name: name}
}

func (c *calls) write() {
	spade := c.tool("spade")
	c.note("create", c.Create(c.ctx, spade))
	c.note("create-twice", c.Create(c.ctx, c.tool("spade")))
	c.note("create-invalid", c.Create(c.ctx, &corev1.ConfigMap{ObjectMeta: c.named("Not_a_name")}))
	c.note("create-dry", c.Create(c.ctx, c.tool("ghost"), client.DryRunAll))
	c.note("create-forbidden", c.Create(c.ctx, &corev1.Service{ObjectMeta: c.named("gate")}))

	shed := &rbacv1.ClusterRole{ObjectMeta: c.named("shed")}
	err := c.Create(c.ctx, shed)
	c.note("create-cluster-scoped", err, shed.Namespace)
	misspelt := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "dta": "a"}}
	misspelt.SetNamespace(c.namespace)
	misspelt.SetName("misspelt")
	c.note("create-strict", c.Create(c.ctx, misspelt, client.FieldValidation("Strict")))

	stale := spade.DeepCopy()
	spade.Data = map[string]string{"edge": "sharp"}
	c.note("update", c.Update(c.ctx, spade))
	c.note("update-stale", c.Update(c.ctx, stale))
	c.note("update-absent", c.Update(c.ctx, c.tool("ghost")))
	c.note("patch-stale", c.Patch(c.ctx, spade, client.MergeFromWithOptions(stale, client.MergeFromWithOptimisticLock{})))
}

func (c *calls) patch() {
	send := func(name string, kind types.PatchType, body string, options ...client.PatchOption) {
		spade := c.tool("spade")
		err := c.Patch(c.ctx, spade, client.RawPatch(kind, []byte(body)), options...)
		c.note(name, err, spade.Data)
	}
	send("patch-merge", types.MergePatchType, `{"data":{"merge":"1"}}`)
	send("patch-strategic", types.StrategicMergePatchType, `{"data":{"strategic":"1"}}`)
	send("patch-json", types.JSONPatchType, `[{"op":"add","path":"/data/json","value":"1"}]`)
	send("patch-json-failing", types.JSONPatchType, `[{"op":"test","path":"/data/json","value":"2"}]`)
	const applied = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: spade}\ndata: {edge: blunt}\n"
	send("apply-conflict", types.ApplyPatchType, applied, client.FieldOwner("Shed keeper"))
	send("apply-forced", types.ApplyPatchType, applied, client.FieldOwner("Shed keeper"), client.ForceOwnership)

	partial := &metav1.PartialObjectMetadata{ObjectMeta: c.named("spade")}
	partial.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ConfigMap"))
	err := c.Patch(c.ctx, partial, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"new":"1"}}}`)))
	c.note("patch-metadata", err, partial.Labels)
}

func (c *calls) read() {
	c.note("get-absent", c.Get(c.ctx, c.key("ghost"), &corev1.ConfigMap{}))
	c.note("get-absent-live", c.live.Get(c.ctx, c.key("ghost"), &corev1.ConfigMap{}))
	c.note("get-nameless", c.Get(c.ctx, c.key(""), &corev1.ConfigMap{}))
	c.note("get-cluster-scoped", c.Get(c.ctx, c.key(c.namespace), &corev1.Namespace{}))
	c.note("list-unindexed", c.List(c.ctx, &corev1.ConfigMapList{}, client.MatchingFields{"edge": "blunt"}))

	c.note("list-by-impossible-label", c.List(c.ctx, &corev1.ConfigMapList{}, client.MatchingLabels{"tool": strings.Repeat("a", 64)}))

	here := client.InNamespace(c.namespace)
	typed := &corev1.ConfigMapList{}
	err := c.live.List(c.ctx, typed, here, client.MatchingFields{"metadata.name": "spade"})
	c.note("list-by-field", err, len(typed.Items))

	listKind := corev1.SchemeGroupVersion.WithKind("ConfigMapList")
	loose := &unstructured.UnstructuredList{}
	loose.SetGroupVersionKind(listKind)
	err = c.List(c.ctx, loose, here, client.HasLabels{"tool"})
	c.note("list-unstructured", err, len(loose.Items), loose.GetKind())

	partial := &metav1.PartialObjectMetadataList{}
	partial.SetGroupVersionKind(listKind)
	err = c.live.List(c.ctx, partial, here, client.HasLabels{"tool"})
	c.note("list-metadata", err, len(partial.Items))

	spade, err := kubernetes.NewForConfigOrDie(c.manager.GetConfig()).CoreV1().ConfigMaps(c.namespace).Get(c.ctx, "spade", metav1.GetOptions{})
	c.note("get-by-clientset", err, spade.Data["edge"])
}

func (c *calls) remove() {
	for _, name := range []string{"rake", "hoe", "fork"} {
		c.note("create-"+name, c.Create(c.ctx, c.tool(name)))
	}
	otherUID := types.UID("another")
	c.note("delete-precondition", c.Delete(c.ctx, c.tool("rake"), client.Preconditions{UID: &otherUID}))
	c.note("delete-dry", c.Delete(c.ctx, c.tool("rake"), client.DryRunAll))
	c.note("delete", c.Delete(c.ctx, c.tool("rake"), client.PropagationPolicy(metav1.DeletePropagationBackground)))
	c.note("delete-twice", c.Delete(c.ctx, c.tool("rake")))
	c.note("delete-all", c.DeleteAllOf(c.ctx, &corev1.ConfigMap{}, client.InNamespace(c.namespace), client.MatchingLabels{"tool": "hoe"}))
}

func (c *calls) useSubresources() {
	pod := &corev1.Pod{
		ObjectMeta: c.named("mower"),
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "mower", Image: "mower"}}},
	}
	labels := map[string]string{"tool": "mower"}
	mowers := &appsv1.Deployment{ObjectMeta: c.named("mowers"), Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: pod.Spec},
	}}
	c.note("create-deployment", c.Create(c.ctx, mowers))
	scale := &autoscalingv1.Scale{}
	err := c.SubResource("scale").Get(c.ctx, mowers, scale)
	c.note("get-scale", err, scale.Spec.Replicas)
	scale.Spec.Replicas = 3
	c.note("update-scale", c.SubResource("scale").Update(c.ctx, mowers, client.WithSubResourceBody(scale)))
	err = c.live.Get(c.ctx, c.key("mowers"), mowers)
	c.note("get-scaled", err, *mowers.Spec.Replicas)

	c.note("create-pod", c.Create(c.ctx, pod))
	c.note("evict", c.SubResource("eviction").Create(c.ctx, pod, &policyv1.Eviction{}))
	c.note("get-evicted", c.live.Get(c.ctx, c.key("mower"), pod))

	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		Groups:             []string{"system:masters"},
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "get", Resource: "pods"},
	}}
	err = c.Create(c.ctx, review)
	c.note("review", err, review.Status.Allowed)
}

func (c *calls) discover() {
	mapper := c.manager.GetRESTMapper()
	for _, kind := range []schema.GroupKind{
		{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"},
		{Group: "nursery.example.com", Kind: "Plant"},
		{Group: "absent.example.com", Kind: "Thing"},
	} {
		if mapping, err := mapper.RESTMapping(kind); err != nil {
			c.note("map-"+kind.Kind, err)
		} else {
			c.note("map-"+kind.Kind, nil, mapping.Resource, mapping.Scope.Name())
		}
	}
	kind, err := mapper.KindFor(schema.GroupVersionResource{Group: "apps", Resource: "statefulsets"})
	c.note("kind-for", err, kind)

	discovery := kubernetes.NewForConfigOrDie(c.manager.GetConfig()).Discovery()
	_, lists, err := discovery.ServerGroupsAndResources()
	c.note("discover", err, slices.ContainsFunc(lists, func(list *metav1.APIResourceList) bool {
		return list.GroupVersion == "nursery.example.com/v2" && list.APIResources[0].Name == "beds"
	}))
}
