package operator

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"oarlock.dev/sdk/contract"
)

const role = `{"rules": [
	{"apiGroups": [""], "resources": ["pods", "secrets", "nodes", "events"], "verbs": ["list", "watch"]},
	{"apiGroups": ["example.com"], "resources": ["boxes"], "verbs": ["list", "watch"]}]}`

var idle = reconcile.Func(func(context.Context, ctrl.Request) (ctrl.Result, error) { return ctrl.Result{}, nil })

func buildWith(webhooks string, options Options, setup func(ctrl.Manager) error) (*plugin, error) {
	options.Controller.SkipNameValidation = ptr.To(true)
	input := fmt.Sprintf(`{"name": "test", "roles": [%s], "webhooks": [%s]}`, role, webhooks)
	return build([]byte(input), options, setup)
}

func describe(t *testing.T, options Options, setup func(ctrl.Manager) error) (*plugin, contract.Description) {
	t.Helper()
	built, err := buildWith("", options, setup)
	if err != nil {
		t.Fatal(err)
	}
	var description contract.Description
	if err := json.Unmarshal(built.description, &description); err != nil {
		t.Fatal(err)
	}
	return built, description
}

func expectJSON(t *testing.T, value any, expected string) {
	t.Helper()
	if encoded, _ := json.Marshal(value); string(encoded) != expected {
		t.Errorf("got      %s\nexpected %s", encoded, expected)
	}
}

func forPods(mgr ctrl.Manager) *builder.Builder {
	return ctrl.NewControllerManagedBy(mgr).For(&corev1.Pod{})
}

func boxes(group string) client.Object {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": group + "/v1", "kind": "Box"}}
}

func TestWhatCannotWorkIsRefusedWithTheWayOut(t *testing.T) {
	ctx := context.Background()
	for wayOut, setup := range map[string]func(ctrl.Manager) error{
		"have operator.Every call its work": func(mgr ctrl.Manager) error {
			_ = mgr.Add(ctrlmanager.RunnableFunc(func(context.Context) error { return nil }))
			return nil
		},
		"use Watches, RequeueAfter or operator.Every": func(mgr ctrl.Manager) error {
			events := source.Channel(make(chan event.GenericEvent), &handler.EnqueueRequestForObject{})
			return forPods(mgr).WatchesRawSource(events).Complete(idle)
		},
		"use reconcile.Request": func(mgr ctrl.Manager) error {
			byName := reconcile.TypedFunc[string](func(context.Context, string) (ctrl.Result, error) { return ctrl.Result{}, nil })
			_, err := controller.NewTyped("names", mgr, controller.TypedOptions[string]{Reconciler: byName})
			return err
		},
		"watch the kind from a controller": func(mgr ctrl.Manager) error {
			informer, _ := mgr.GetCache().GetInformer(ctx, &corev1.Pod{})
			_, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{})
			return err
		},
		"its CRD in crds/external": func(mgr ctrl.Manager) error {
			return forPods(mgr).Owns(boxes("other.example.com")).Complete(idle)
		},
		"there is no cluster: do this in a reconciler": func(mgr ctrl.Manager) error {
			return mgr.GetAPIReader().List(ctx, &corev1.PodList{})
		},
		"set Options.SetupCopesOffline": func(mgr ctrl.Manager) error {
			_ = mgr.GetClient().List(ctx, &corev1.PodList{})
			return nil
		},
		"without starting the manager": func(mgr ctrl.Manager) error { return mgr.Start(ctx) },
		"is in no webhook manifest": func(mgr ctrl.Manager) error {
			mgr.GetWebhookServer().Register("/validate", http.NotFoundHandler())
			return nil
		},
	} {
		if _, err := buildWith("", Options{}, setup); err == nil || !strings.Contains(err.Error(), wayOut) {
			t.Errorf("expected %q, got %v", wayOut, err)
		}
	}
}

func TestAWebhookIsNeverWeakenedInSilence(t *testing.T) {
	register := func(mgr ctrl.Manager) error {
		mgr.GetWebhookServer().Register("/hook", http.NotFoundHandler())
		return nil
	}
	manifest := func(path, more string) string {
		return fmt.Sprintf(`{"webhooks": [{"name": "a.b", "clientConfig": {"service": {"path": %q}}%s}]}`, path, more)
	}
	for cause, webhook := range map[string]string{
		"has no handler":         manifest("/other", ""),
		"spec.namespaceSelector": manifest("/hook", `, "namespaceSelector": {"matchLabels": {"a": "b"}}`),
		"matchConditions":        manifest("/hook", `, "matchConditions": [{"name": "a", "expression": "true"}]`),
		"reinvocationPolicy":     manifest("/hook", `, "reinvocationPolicy": "IfNeeded"`),
		"is about Secrets":       manifest("/hook", `, "rules": [{"apiGroups": [""], "resources": ["secrets"]}]`),
	} {
		if _, err := buildWith(webhook, Options{}, register); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("expected %q, got %v", cause, err)
		}
		if _, err := buildWith(webhook, Options{SkipWebhooks: []string{"/hook", "/other"}}, register); err != nil {
			t.Errorf("skipping the one with %q: %v", cause, err)
		}
	}
}

func TestTheHostIsAskedToCallOnlyWhereCodeHasToRun(t *testing.T) {
	_, plain := describe(t, Options{}, func(mgr ctrl.Manager) error {
		return forPods(mgr).Owns(boxes("example.com")).Owns(&corev1.Secret{}, builder.MatchEveryOwner, builder.OnlyMetadata).Complete(idle)
	})
	expectJSON(t, plain.Controllers[0].Primary, `{"apiVersion":"v1","plural":"pods"}`)
	expectJSON(t, plain.Controllers[0].Watches, `[`+
		`{"apiVersion":"example.com/v1","plural":"boxes","trigger":{"by":"owner","controller":true}},`+
		`{"apiVersion":"v1","plural":"secrets","metadataOnly":true,"trigger":{"by":"owner"}}]`)
	expectJSON(t, plain.Watches, `null`)

	options := Options{Cache: cache.Options{ByObject: map[client.Object]cache.ByObject{
		&corev1.Pod{}: {Label: labels.SelectorFromSet(labels.Set{"a": "b"}), Namespaces: map[string]cache.Config{"shop": {}}},
	}}}
	_, filtered := describe(t, options, func(mgr ctrl.Manager) error {
		if err := Every(mgr, "Sweep_all", time.Minute, func(context.Context) error { return nil }); err != nil {
			return err
		}
		return forPods(mgr).WithEventFilter(predicate.LabelChangedPredicate{}).Owns(&corev1.Secret{}).Complete(idle)
	})
	expectJSON(t, filtered.Controllers[0].Primary, `{"apiVersion":"v1","plural":"pods","filter":true,"labelSelector":"a=b","namespace":"shop"}`)
	expectJSON(t, filtered.Controllers[0].Watches[0].Filter, `true`)
	expectJSON(t, filtered.Watches, `[{"apiVersion":"v1","plural":"nodes"}]`)
	expectJSON(t, filtered.Timers, `[{"name":"sweep-all","periodMs":60000}]`)
}

func TestAPredicateThatComparesHiddenValuesLetsTheChangePass(t *testing.T) {
	valueChanged := predicate.Funcs{UpdateFunc: func(update event.UpdateEvent) bool {
		return string(update.ObjectOld.(*corev1.Secret).Data["key"]) != string(update.ObjectNew.(*corev1.Secret).Data["key"])
	}}
	built, _ := describe(t, Options{}, func(mgr ctrl.Manager) error {
		return ctrl.NewControllerManagedBy(mgr).For(&corev1.Secret{}, builder.WithPredicates(valueChanged)).Complete(idle)
	})
	version := func(number int) []byte {
		return fmt.Appendf(nil, `{"metadata": {"name": "a", "resourceVersion": "%d"}, "hiddenKeys": ["key"]}`, number)
	}
	keys, err := built.handle(contract.MapRequest{Config: []byte("{}"), Controller: "secret", Old: version(1), New: version(2)})
	if err != nil {
		t.Fatal(err)
	}
	expectJSON(t, keys, `[{"name":"a"}]`)
}

func TestAHandlerThatDropsARefusalFailsAndAPassIsTheInitialList(t *testing.T) {
	var reader client.Reader
	list := func(ctx context.Context, _ client.Object) []ctrl.Request {
		_ = reader.List(ctx, &corev1.PodList{})
		return nil
	}
	built, _ := describe(t, Options{}, func(mgr ctrl.Manager) error {
		reader = mgr.GetClient()
		onlyNew := predicate.Funcs{CreateFunc: func(created event.CreateEvent) bool { return !created.IsInInitialList }}
		return forPods(mgr).WithEventFilter(onlyNew).Watches(&corev1.Node{}, handler.EnqueueRequestsFromMapFunc(list)).Complete(idle)
	})
	request := contract.MapRequest{Config: []byte("{}"), Controller: "pod", Watch: ptr.To[uint](1), New: []byte("{}")}
	if _, err := built.handle(request); err == nil || !strings.Contains(err.Error(), "could not read") {
		t.Errorf("got %v", err)
	}
	request.InPass = true
	if _, err := built.handle(request); err != nil {
		t.Errorf("the predicate let it pass: %v", err)
	}
}

func TestSettingsAreFilledInAndAMisspeltOneIsRefused(t *testing.T) {
	settings := struct{ Colour string }{"red"}
	setup := func(mgr ctrl.Manager) error { return forPods(mgr).Complete(idle) }
	built, _ := describe(t, Options{Config: &settings}, setup)
	if _, err := built.describe([]byte(`{"colour": "blue"}`)); err != nil || settings.Colour != "blue" {
		t.Errorf("got %v and %v", settings, err)
	}
	if _, err := built.describe([]byte(`{"color": "blue"}`)); err == nil {
		t.Error("a misspelt setting was taken")
	}
	withoutSettings, _ := describe(t, Options{}, setup)
	if _, err := withoutSettings.describe([]byte(`{"colour": "blue"}`)); err == nil {
		t.Error("a setting was ignored")
	}
}
