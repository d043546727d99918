package kinds

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/host"
	"oarlock.dev/sdk/internal/instance"
	"oarlock.dev/sdk/internal/manifests"
)

// Mapper is a meta.RESTMapper.
//
// While the module is built there is no cluster, and a kind counts as served if a role names it.
// So code that watches a kind only where it is installed does watch it.
type Mapper struct {
	// Known has what is known at build time.
	Known   []Kind
	project *manifests.Project
	// The answers of this call's discoveries, and the kinds that need none.
	settled map[schema.GroupVersionKind]Kind
}

// NewMapper knows the kinds of a project.
func NewMapper(scheme *runtime.Scheme, project *manifests.Project) *Mapper {
	mapper := &Mapper{
		Known:   known(scheme, project),
		project: project,
		settled: map[schema.GroupVersionKind]Kind{},
	}
	for _, kind := range mapper.Known {
		if kind.IsCertain {
			mapper.settled[kind.GroupVersionKind] = kind
		}
	}
	return mapper
}

// Discover asks the host.
func Discover(query contract.DiscoveryQuery) ([]contract.ServedKind, error) {
	asked, err := json.Marshal(query)
	if err != nil {
		return nil, err
	}
	reply, err := host.Discover(asked)
	if err != nil {
		return nil, fmt.Errorf("cannot discover kinds: %w", err)
	}
	var discovered contract.Discovered
	err = json.Unmarshal(reply, &discovered)
	return discovered.Kinds, err
}

// ofGroup gives a group's kinds, or just the versions of one if that is named.
func (m *Mapper) ofGroup(group, name string) ([]Kind, error) {
	if instance.IsBuilding() {
		return slices.DeleteFunc(slices.Clone(m.Known), func(kind Kind) bool {
			return kind.Group != group || name != "" && kind.Kind != name
		}), nil
	}
	served, err := Discover(contract.DiscoveryQuery{Group: &group, Kind: name})
	var found []Kind
	for _, each := range served {
		gvk := schema.FromAPIVersionAndKind(each.APIVersion, each.Kind)
		kind := Kind{gvk, each.Plural, each.Namespaced, true}
		m.settled[gvk] = kind
		found = append(found, kind)
	}
	return found, err
}

// Find gives one version of a kind, or an error for which meta.IsNoMatchError holds.
func (m *Mapper) Find(gvk schema.GroupVersionKind) (Kind, error) {
	if kind, isSettled := m.settled[gvk]; isSettled {
		return kind, nil
	}
	found, err := m.versions(gvk.GroupKind(), []string{gvk.Version})
	if err != nil {
		return Kind{}, err
	}
	return found[0], nil
}

// versions gives one or more. With none wanted, it gives all.
func (m *Mapper) versions(groupKind schema.GroupKind, wanted []string) ([]Kind, error) {
	all, err := m.ofGroup(groupKind.Group, groupKind.Kind)
	if err != nil {
		return nil, err
	}
	wanted = slices.DeleteFunc(slices.Clone(wanted), func(version string) bool { return version == "" })
	var found []Kind
	if len(wanted) == 0 {
		found = all
	}
	for _, version := range wanted {
		place := slices.IndexFunc(all, func(kind Kind) bool { return kind.Version == version })
		if place >= 0 {
			found = append(found, all[place])
		} else if kind, isKnown := guess(groupKind.WithVersion(version), m.project); isKnown && instance.IsBuilding() {
			// Unstructured objects are in no scheme.
			found = append(found, kind)
		}
	}
	if len(found) == 0 || groupKind.Kind == "" {
		return nil, &meta.NoKindMatchError{GroupKind: groupKind, SearchedVersions: wanted}
	}
	return found, nil
}

func (k Kind) scope() meta.RESTScope {
	if k.Namespaced {
		return meta.RESTScopeNamespace
	}
	return meta.RESTScopeRoot
}

func (k Kind) mapping() *meta.RESTMapping {
	return &meta.RESTMapping{Resource: k.Resource(), GroupVersionKind: k.GroupVersionKind, Scope: k.scope()}
}

// RESTMapping implements meta.RESTMapper.
func (m *Mapper) RESTMapping(groupKind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	if len(versions) > 0 {
		if kind, isSettled := m.settled[groupKind.WithVersion(versions[0])]; isSettled {
			return kind.mapping(), nil
		}
	}
	found, err := m.versions(groupKind, versions)
	if err != nil {
		return nil, err
	}
	return found[0].mapping(), nil
}

// RESTMappings implements meta.RESTMapper.
func (m *Mapper) RESTMappings(groupKind schema.GroupKind, versions ...string) ([]*meta.RESTMapping, error) {
	found, err := m.versions(groupKind, versions)
	var mappings []*meta.RESTMapping
	for _, kind := range found {
		mappings = append(mappings, kind.mapping())
	}
	return mappings, err
}

// named gives one or more kinds. The resource may be singular, and may lack its version.
func (m *Mapper) named(resource schema.GroupVersionResource) ([]Kind, error) {
	for _, kind := range m.Known {
		if kind.IsCertain && kind.Resource() == resource {
			return []Kind{kind}, nil
		}
	}
	all, err := m.ofGroup(resource.Group, "")
	if err != nil {
		return nil, err
	}
	found := slices.DeleteFunc(all, func(kind Kind) bool {
		hasName := strings.EqualFold(kind.Plural, resource.Resource) || strings.EqualFold(kind.Kind, resource.Resource)
		return !hasName || resource.Version != "" && kind.Version != resource.Version
	})
	if len(found) == 0 {
		return nil, &meta.NoResourceMatchError{PartialResource: resource}
	}
	return found, nil
}

// KindsFor implements meta.RESTMapper.
func (m *Mapper) KindsFor(resource schema.GroupVersionResource) ([]schema.GroupVersionKind, error) {
	found, err := m.named(resource)
	var names []schema.GroupVersionKind
	for _, kind := range found {
		names = append(names, kind.GroupVersionKind)
	}
	return names, err
}

// ResourcesFor implements meta.RESTMapper.
func (m *Mapper) ResourcesFor(resource schema.GroupVersionResource) ([]schema.GroupVersionResource, error) {
	found, err := m.named(resource)
	var resources []schema.GroupVersionResource
	for _, kind := range found {
		resources = append(resources, kind.Resource())
	}
	return resources, err
}

// KindFor implements meta.RESTMapper.
func (m *Mapper) KindFor(resource schema.GroupVersionResource) (schema.GroupVersionKind, error) {
	return first(m.KindsFor(resource))
}

// ResourceFor implements meta.RESTMapper.
func (m *Mapper) ResourceFor(resource schema.GroupVersionResource) (schema.GroupVersionResource, error) {
	return first(m.ResourcesFor(resource))
}

// ResourceSingularizer implements meta.RESTMapper.
func (m *Mapper) ResourceSingularizer(plural string) (string, error) {
	for _, kind := range m.Known {
		if kind.Plural == plural {
			return strings.ToLower(kind.Kind), nil
		}
	}
	return plural, &meta.NoResourceMatchError{PartialResource: schema.GroupVersionResource{Resource: plural}}
}

func first[T any](found []T, err error) (T, error) {
	if err != nil {
		var none T
		return none, err
	}
	return found[0], nil
}
