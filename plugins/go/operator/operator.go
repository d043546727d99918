// Package operator runs a controller-runtime operator as an Oarlock plugin.
//
// The plugin's main file registers a set-up function, which does what the operator's own main does
// with its manager:
//
//	func init() {
//		operator.Register(operator.Options{Scheme: scheme}, func(mgr ctrl.Manager) error {
//			return (&controller.BoatReconciler{Client: mgr.GetClient()}).SetupWithManager(mgr)
//		})
//	}
//
//	func main() {}
//
// The set-up runs once, when the plugin is built, with no cluster, flags, files or environment.
// Every reconcile then starts from the state that it left, and keeps nothing for the next.
package operator

import (
	"context"
	"fmt"
	"time"
	// A plugin has no files to read time zones from.
	_ "time/tzdata"

	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/instance"
)

// Options has the parts of ctrl.Options that mean something in a plugin, and a few of Oarlock's own.
type Options struct {
	// Scheme has the operator's types. If it is nil, only the built-in ones are known.
	Scheme *runtime.Scheme
	// Cache may have selectors, transforms, a SyncPeriod and one namespace.
	Cache cache.Options
	// Client may have DryRun, and the kinds that are never read from the cache.
	Client client.Options
	// Controller has the defaults of every controller.
	Controller config.Controller

	// Version is shown to people, as by `oarlock inspect`.
	Version string
	// Config points to a struct that is filled from the Plugin's spec.config at the start of each
	// call, and so after the set-up. If it has a method Validate() error, that may refuse the settings.
	Config any
	// Needs has what no role can say, such as the URLs that the operator calls.
	Needs contract.Grants
	// RoleNamespace is the operator's own namespace, for a Role that leaves it to kustomize.
	RoleNamespace string
	// SetupCopesOffline lets the set-up go on after a request to the cluster has failed, as all do there.
	SetupCopesOffline bool
	// SkipWebhooks has the paths of admission webhooks that the plugin is not to serve.
	SkipWebhooks []string
}

// Register makes the module a plugin. Call it once, from an init function: main never runs.
func Register(options Options, setup func(ctrl.Manager) error) {
	if instance.Setup != nil {
		panic("a module can be registered only once")
	}
	instance.Setup = func(input []byte) (err error) {
		running, err = build(input, options, setup)
		return err
	}
}

// Every has the host call some work again and again, with a period between the end of one run and
// the start of the next. It takes the place of a runnable with a loop.
func Every(mgr ctrl.Manager, name string, period time.Duration, work func(context.Context) error) error {
	if period < time.Second {
		return fmt.Errorf("the timer %s: its period must be at least a second", name)
	}
	return mgr.Add(&timer{name, period, work})
}

type timer struct {
	name   string
	period time.Duration
	work   func(context.Context) error
}

// Start lets it run under any other manager too.
func (t *timer) Start(ctx context.Context) error {
	for {
		if err := t.work(ctx); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "The timer's work failed", "timer", t.name)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(t.period):
		}
	}
}
