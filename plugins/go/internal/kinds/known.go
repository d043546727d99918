// Package kinds says how kinds are served: from what is known at build time where that is certain,
// and else from the host's discovery.
package kinds

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	clientscheme "k8s.io/client-go/kubernetes/scheme"

	"oarlock.dev/sdk/internal/manifests"
)

// Kind is one version of one kind.
type Kind struct {
	schema.GroupVersionKind
	Plural     string
	Namespaced bool
	// IsCertain is whether every cluster that runs the plugin serves it so. Of any other kind, the
	// plural is a guess that a role confirms, and the scope only a guess.
	IsCertain bool
}

// APIVersion is such as apps/v1.
func (k Kind) APIVersion() string {
	return k.GroupVersion().String()
}

// Resource names the kind as URLs do.
func (k Kind) Resource() schema.GroupVersionResource {
	return k.GroupVersion().WithResource(k.Plural)
}

var stableVersion = regexp.MustCompile(`^v\d+$`)

// The kinds that every supported Kubernetes serves in a stable version, by whether they are in
// namespaces. One that is missing here costs a discovery.
var namespacedByKind = map[bool][]string{
	true: {
		"ConfigMap", "ControllerRevision", "CronJob", "DaemonSet", "Deployment", "EndpointSlice",
		"Endpoints", "Event", "HorizontalPodAutoscaler", "Ingress", "Job", "Lease", "LimitRange",
		"NetworkPolicy", "PersistentVolumeClaim", "Pod", "PodDisruptionBudget", "PodTemplate",
		"ReplicaSet", "ReplicationController", "ResourceQuota", "Role", "RoleBinding", "Secret",
		"Service", "ServiceAccount", "StatefulSet",
	},
	false: {
		"CSIDriver", "CSINode", "CertificateSigningRequest", "ClusterRole", "ClusterRoleBinding",
		"IngressClass", "MutatingWebhookConfiguration", "Namespace", "Node", "PersistentVolume",
		"PriorityClass", "RuntimeClass", "StorageClass", "ValidatingWebhookConfiguration",
		"VolumeAttachment",
	},
}

// known gives the kinds of the project's CRDs, and those of its scheme that are built in or in a
// role. The versions of a kind are in Kubernetes' order of preference.
func known(scheme *runtime.Scheme, project *manifests.Project) []Kind {
	all := map[schema.GroupVersionKind]Kind{}
	for gvk := range scheme.AllKnownTypes() {
		example, _ := scheme.New(gvk)
		if _, isStored := example.(metav1.Object); !isStored || gvk.Version == runtime.APIVersionInternal {
			continue
		}
		if kind, isKnown := guess(gvk, project); isKnown {
			all[gvk] = kind
		}
	}
	for place, crd := range slices.Concat(project.CRDs, project.ExternalCRDs) {
		for _, served := range crd.Served {
			gvk := schema.GroupVersionKind{Group: crd.Group, Version: served, Kind: crd.Kind}
			all[gvk] = Kind{gvk, crd.Plural, crd.Namespaced, place < len(project.CRDs)}
		}
	}
	return slices.SortedFunc(maps.Values(all), func(first, second Kind) int {
		return cmp.Or(
			strings.Compare(first.Group, second.Group),
			strings.Compare(first.Kind, second.Kind),
			version.CompareKubeAwareVersionStrings(second.Version, first.Version),
		)
	})
}

// guess is for a kind whose CRD is not at hand.
func guess(gvk schema.GroupVersionKind, project *manifests.Project) (kind Kind, isKnown bool) {
	usual, _ := meta.UnsafeGuessKindToResource(gvk)
	kind = Kind{GroupVersionKind: gvk, Plural: usual.Resource, Namespaced: true}
	if clientscheme.Scheme.Recognizes(gvk) {
		kind.Namespaced = !slices.Contains(namespacedByKind[false], gvk.Kind)
		isListed := slices.Contains(namespacedByKind[kind.Namespaced], gvk.Kind)
		kind.IsCertain = isListed && stableVersion.MatchString(gvk.Version)
		return kind, true
	}
	singular := strings.ToLower(gvk.Kind)
	for _, plural := range []string{usual.Resource, singular + "s", singular + "es", singular} {
		if project.Names(gvk.Group, plural) {
			kind.Plural = plural
			return kind, true
		}
	}
	return kind, project.Allows(gvk.Group, kind.Plural, "")
}
