package apiserver

import (
	"encoding/json"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/kinds"
)

// discovery answers in the form that has one request for each group and version.
func discovery(request *request) ([]byte, error) {
	switch {
	case request.APIVersion != "":
		return resourcesOf(request.groupVersion())
	case request.path == "api":
		return json.Marshal(metav1.APIVersions{TypeMeta: typeMeta("APIVersions"), Versions: []string{"v1"}})
	case request.path == "apis":
		return groups()
	default:
		path, _, _ := strings.Cut(request.path, "/")
		return nil, unsupported("a plugin cannot read the API server's /" + path + ": it can only discover kinds")
	}
}

func typeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: "v1", Kind: kind}
}

func groups() ([]byte, error) {
	served, err := kinds.Discover(contract.DiscoveryQuery{})
	if err != nil {
		return nil, err
	}
	list := metav1.APIGroupList{TypeMeta: typeMeta("APIGroupList")}
	for _, kind := range served {
		name, version, isNamed := strings.Cut(kind.APIVersion, "/")
		if !isNamed {
			continue
		}
		entry := metav1.GroupVersionForDiscovery{GroupVersion: kind.APIVersion, Version: version}
		place := slices.IndexFunc(list.Groups, func(group metav1.APIGroup) bool { return group.Name == name })
		if place < 0 {
			place = len(list.Groups)
			list.Groups = append(list.Groups, metav1.APIGroup{Name: name, PreferredVersion: entry})
		}
		if group := &list.Groups[place]; !slices.Contains(group.Versions, entry) {
			group.Versions = append(group.Versions, entry)
		}
	}
	return json.Marshal(list)
}

func resourcesOf(version schema.GroupVersion) ([]byte, error) {
	served, err := kinds.Discover(contract.DiscoveryQuery{Group: &version.Group, Version: version.Version})
	if err != nil {
		return nil, err
	}
	if len(served) == 0 {
		return nil, apierrors.NewNotFound(noResource, version.String())
	}
	list := metav1.APIResourceList{TypeMeta: typeMeta("APIResourceList"), GroupVersion: version.String()}
	for _, kind := range served {
		list.APIResources = append(list.APIResources, metav1.APIResource{
			Name:         kind.Plural,
			SingularName: kind.Singular,
			Namespaced:   kind.Namespaced,
			Kind:         kind.Kind,
			Verbs:        kind.Verbs,
		})
		for _, subresource := range kind.Subresources {
			list.APIResources = append(list.APIResources, metav1.APIResource{
				Name:       kind.Plural + "/" + subresource,
				Namespaced: kind.Namespaced,
				Kind:       kind.Kind,
			})
		}
	}
	return json.Marshal(list)
}
