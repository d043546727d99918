package operator

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	goruntime "runtime"
	"slices"

	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/apiserver"
	"oarlock.dev/sdk/internal/controllers"
	"oarlock.dev/sdk/internal/host"
	"oarlock.dev/sdk/internal/instance"
	"oarlock.dev/sdk/internal/manifests"
	"oarlock.dev/sdk/internal/web"
)

// Making an RSA key takes seconds in WebAssembly, and so does decoding a long list.
const suggestedCPUTimeMs = 30_000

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
	apiserver.TakeRefusal()
	if err := cmp.Or(setup(whole), errors.Join(m.refusals...)); err != nil {
		return nil, err
	}
	if request := apiserver.TakeRefusal(); request != nil && !options.SetupCopesOffline {
		return nil, fmt.Errorf("the set-up went on after this error, and may have left out a watch: %w. "+
			"If what it did is right for your clusters, set Options.SetupCopesOffline", request)
	}
	for _, starter := range goroutineStarters() {
		if !slices.Contains(before, starter) {
			warn(starter + " has started a goroutine in the set-up. It runs only during calls, and keeps nothing from one to the next")
		}
	}

	built := &plugin{manager: m, controllers: map[string]*controllers.Controller{}, timers: map[string]*timer{}}
	description := &contract.Description{
		Name:               project.Name,
		Version:            cmp.Or(options.Version, "0.0.0"),
		SuggestedCPUTimeMs: ptr.To[uint64](suggestedCPUTimeMs),
	}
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

	if description.Needs, err = m.needs(&project, description.Controllers, admission.Needs); err != nil {
		return nil, err
	}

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
