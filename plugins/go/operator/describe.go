package operator

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/hostcache"
	"oarlock.dev/sdk/internal/manifests"
	"oarlock.dev/sdk/internal/names"
)

// That of controller-runtime.
const defaultResync = 10 * time.Hour

func (p *plugin) describeWork(description *contract.Description) error {
	m := p.manager
	labels := names.Labels{}
	resync := ptr.Deref(m.options.Cache.SyncPeriod, defaultResync)
	for _, controller := range m.controllers {
		if err := controller.Open(m.cache); err != nil {
			return err
		}
		described := controller.Describe(resync)
		described.Name = labels.Take(controller.Name)
		p.controllers[described.Name] = controller
		description.Controllers = append(description.Controllers, described)
	}
	for _, timer := range m.timers {
		described := contract.Timer{Name: labels.Take(timer.name), PeriodMs: uint64(timer.period.Milliseconds())}
		p.timers[described.Name] = timer
		description.Timers = append(description.Timers, described)
	}
	return nil
}

// describeCaches adds the watches that trigger nothing.
//
// controller-runtime starts one for whatever kind is read. Here a reconcile reads the API server
// instead, but a handler or a webhook cannot. So a plugin that has those also gets each kind that
// its roles let it watch and that every cluster has.
func (m *manager) describeCaches(description *contract.Description, project *manifests.Project) error {
	var triggering []contract.Watch
	for _, controller := range description.Controllers {
		triggering = append(append(triggering, controller.Primary), controller.Watches...)
	}
	runsCode := func(watch contract.Watch) bool {
		return watch.Filter || watch.Trigger != nil && watch.Trigger.By == contract.TriggerMap
	}
	if len(description.Admission) > 0 || slices.ContainsFunc(triggering, runsCode) {
		if err := m.cacheWhatRolesAllow(project); err != nil {
			return err
		}
	}
	for _, view := range m.cache.Views {
		wanted := view.Watch()
		answers := func(watch contract.Watch) bool {
			isOfKind := watch.APIVersion == wanted.APIVersion && watch.Plural == wanted.Plural
			return isOfKind && (wanted.MetadataOnly || !watch.MetadataOnly)
		}
		if !slices.ContainsFunc(triggering, answers) && !slices.ContainsFunc(description.Watches, answers) {
			description.Watches = append(description.Watches, wanted)
		}
	}
	return nil
}

func (m *manager) cacheWhatRolesAllow(project *manifests.Project) error {
	for _, kind := range m.mapper.Known {
		// These change all the time, and are hardly ever read.
		isChatter := kind.Plural == "events" || kind.Plural == "leases"
		isAllowed := project.Names(kind.Group, kind.Plural) &&
			project.Allows(kind.Group, kind.Plural, "list") &&
			project.Allows(kind.Group, kind.Plural, "watch")
		hasAnyVersion := slices.ContainsFunc(m.cache.Views, func(view *hostcache.View) bool {
			return view.Kind.GroupKind() == kind.GroupKind()
		})
		if kind.IsCertain && isAllowed && !isChatter && !hasAnyVersion {
			if _, err := m.cache.GetInformerForKind(context.Background(), kind.GroupVersionKind); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *manager) needs(project *manifests.Project, described []contract.Controller, ofHooks []contract.AdmissionRule) (*contract.Grants, error) {
	beside := manifests.Context{Namespace: m.options.RoleNamespace}
	for _, controller := range described {
		if primary := controller.Primary; primary.Trigger == nil {
			group := schema.FromAPIVersionAndKind(primary.APIVersion, "").Group
			beside.Owners = append(beside.Owners, schema.GroupResource{Group: group, Resource: primary.Plural})
		}
	}
	for _, kind := range m.mapper.Known {
		beside.Known = append(beside.Known, kind.Resource().GroupResource())
	}
	ofRoles, remarks, err := project.Needs(beside)
	for _, remark := range remarks {
		warn(remark)
	}
	needs := m.options.Needs
	needs.Kube = append(ofRoles, needs.Kube...)
	needs.Admission = append(ofHooks, needs.Admission...)
	return &needs, err
}
