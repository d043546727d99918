package operator

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	goruntime "runtime"
	"slices"
	"time"

	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/controllers"
	"oarlock.dev/sdk/internal/host"
	"oarlock.dev/sdk/internal/hostcache"
	"oarlock.dev/sdk/internal/instance"
	"oarlock.dev/sdk/internal/manifests"
	"oarlock.dev/sdk/internal/names"
	"oarlock.dev/sdk/internal/web"
)

// That of controller-runtime.
const defaultResync = 10 * time.Hour

// build runs the set-up, and works out the plugin's description from what that has added.
func build(input []byte, options Options, setup func(ctrl.Manager) error) (*plugin, error) {
	var project manifests.Project
	if err := json.Unmarshal(input, &project); err != nil {
		return nil, err
	}
	if len(project.Roles) == 0 {
		return nil, errors.New("the project has no role, and the plugin's needs come from that: " +
			"run `make manifests`, or name the file as go.roles in oarlock.yaml")
	}
	options.Scheme = cmp.Or(options.Scheme, clientscheme.Scheme)
	m, err := newManager(options, &project)
	if err != nil {
		return nil, err
	}
	web.Install()
	ctrl.GetConfig = func() (*rest.Config, error) { return rest.CopyConfig(m.config), nil }
	ctrl.GetConfigOrDie = func() *rest.Config { return rest.CopyConfig(m.config) }

	whole, hasConverter := complete(m)
	before := goroutineStarters()
	if err := cmp.Or(setup(whole), errors.Join(m.refusals...)); err != nil {
		return nil, err
	}
	for _, starter := range goroutineStarters() {
		if !slices.Contains(before, starter) {
			warn(starter + " has started a goroutine in the set-up. It runs only while a call waits, and keeps nothing")
		}
	}

	built := &plugin{manager: m, controllers: map[string]*controllers.Controller{}, timers: map[string]*timer{}}
	description := &contract.Description{Name: project.Name, Version: cmp.Or(options.Version, "0.0.0")}
	if err := built.describeWork(description); err != nil {
		return nil, err
	}
	admission, err := m.webhooks.DescribeAdmission(&project, options.SkipWebhooks)
	if err != nil {
		return nil, err
	}
	description.Admission = admission.Hooks
	if description.Conversions, err = m.webhooks.DescribeConversions(&project, options.Scheme, hasConverter); err != nil {
		return nil, err
	}
	if err := m.describeCaches(description, &project); err != nil {
		return nil, err
	}

	ofRoles, remarks := project.Needs()
	for _, remark := range remarks {
		warn(remark)
	}
	needs := options.Needs
	needs.Kube = append(ofRoles, needs.Kube...)
	needs.Admission = append(admission.Needs, needs.Admission...)
	description.Needs = &needs

	m.warmUp(&project)
	built.description, err = json.Marshal(description)
	return built, err
}

func warn(message string) {
	instance.Log(host.Warn, "warning: "+message)
}

var startedBy = regexp.MustCompile(`(?m)^created by (\S+)`)

func goroutineStarters() []string {
	stacks := make([]byte, 256<<10)
	stacks = stacks[:goruntime.Stack(stacks, true)]
	var starters []string
	for _, match := range startedBy.FindAllSubmatch(stacks, -1) {
		starters = append(starters, string(match[1]))
	}
	slices.Sort(starters)
	return slices.Compact(starters)
}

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
