package controllers

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/hostcache"
)

// A source listens at once, unless it waits for a cache other than the manager's.
const startTimeout = 5 * time.Second

// watch is a kind, with the predicates and the handler that a source has for it.
//
// Running those is a call of the plugin, so the host does without where it can. It knows what the
// handlers of For and Owns do, and then asks only if there are predicates.
type watch struct {
	hostcache.Subscription
	described contract.Watch
}

// Open starts the controller's sources, to learn what they listen to.
func (c *Controller) Open(cache *hostcache.Cache) error {
	for place, each := range *c.sources {
		subscriptions, err := cache.Record(func() error { return c.start(each) })
		if err != nil {
			return fmt.Errorf("the controller %s: %w", c.Name, err)
		}
		if len(subscriptions) == 0 {
			return fmt.Errorf("the controller %s has a source that watches no kind (%T), and a plugin has no "+
				"channels or goroutines between calls: use Watches, RequeueAfter or operator.Every", c.Name, each)
		}
		for _, subscription := range subscriptions {
			c.add(subscription, each, c.fromOwns[place])
		}
	}
	if len(c.watches) == 0 {
		return fmt.Errorf("the controller %s watches nothing: give it a watch in the set-up", c.Name)
	}
	c.declared = len(*c.sources)
	return nil
}

func (c *Controller) start(each source.Source) error {
	if err := each.Start(context.Background(), &c.queue); err != nil {
		return err
	}
	syncing, canSync := each.(source.SyncingSource)
	if !canSync {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	return syncing.WaitForSync(ctx)
}

func (c *Controller) add(subscription hostcache.Subscription, from source.Source, isFromOwns bool) {
	added := &watch{subscription, subscription.View.Watch()}
	hasPrimary := len(c.watches) > 0 && c.watches[0].described.Trigger == nil
	itsHandler := fieldOf(from, "Handler")
	predicates := fieldOf(from, "Predicates")
	switch {
	case !hasPrimary && enqueuesItsObject(itsHandler):
		added.described.Filter = predicates.Len() > 0
		c.watches = slices.Insert(c.watches, 0, added)
		return
	case hasPrimary && isFromOwns:
		onlyController := !c.followsEveryOwner(itsHandler.Interface().(handler.EventHandler), added)
		added.described.Filter = predicates.Len() > 0
		added.described.Trigger = &contract.Trigger{By: contract.TriggerOwner, Controller: onlyController}
	default:
		added.described.Trigger = &contract.Trigger{By: contract.TriggerMap}
	}
	c.watches = append(c.watches, added)
}

// fieldOf gives a field of what source.Kind returns. For any other source it is not valid.
func fieldOf(from source.Source, name string) reflect.Value {
	fields := reflect.Indirect(reflect.ValueOf(from))
	if fields.Type().PkgPath() != "sigs.k8s.io/controller-runtime/pkg/internal/source" {
		return reflect.Value{}
	}
	return fields.FieldByName(name)
}

func enqueuesItsObject(itsHandler reflect.Value) bool {
	if !itsHandler.IsValid() {
		return false
	}
	// It has a type parameter.
	handlerType := reflect.Indirect(itsHandler.Elem()).Type()
	return handlerType.PkgPath() == reflect.TypeFor[handler.EnqueueRequestForObject]().PkgPath() &&
		strings.HasPrefix(handlerType.Name(), "TypedEnqueueRequestForObject[")
}

// followsEveryOwner tries the handler of Owns on an object whose owner is not its controller.
func (c *Controller) followsEveryOwner(ofOwns handler.EventHandler, owned *watch) bool {
	owner := c.watches[0].View.Kind
	object := owned.View.New()
	object.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: owner.APIVersion(), Kind: owner.Kind, Name: "owner"}})
	ofOwns.Create(context.Background(), event.CreateEvent{Object: object}, &c.queue)
	return len(c.queue.take()) > 0
}

// Handle puts a change to the predicates and the handler of a watch, and gives the keys that they
// enqueue.
func (c *Controller) Handle(place int, change contract.MapRequest) ([]contract.Key, error) {
	watched := c.watches[place]
	before, err := watched.View.DecodeEvent(change.Old)
	if err != nil {
		return nil, err
	}
	after, err := watched.View.DecodeEvent(change.New)
	if err != nil {
		return nil, err
	}
	switch {
	case before == nil:
		watched.Handler.OnAdd(after, change.InPass)
	case after == nil:
		watched.Handler.OnDelete(before)
	case before.GetUID() != after.GetUID():
		watched.Handler.OnDelete(before)
		watched.Handler.OnAdd(after, false)
	default:
		watched.Handler.OnUpdate(before, after)
	}
	return c.queue.take(), nil
}

// CheckLateSources fails if a reconcile has asked to watch a kind that the set-up has not.
func (c *Controller) CheckLateSources(scheme *runtime.Scheme) error {
	for _, late := range (*c.sources)[c.declared:] {
		var gvk schema.GroupVersionKind
		if example := fieldOf(late, "Type"); example.IsValid() {
			gvk, _ = apiutil.GVKForObject(example.Interface().(client.Object), scheme)
		}
		isDeclared := slices.ContainsFunc(c.watches, func(each *watch) bool {
			return each.View.Kind.GroupKind() == gvk.GroupKind()
		})
		if !isDeclared {
			return fmt.Errorf("a reconcile has added a watch to the controller %s (%v), and a plugin's watches "+
				"are fixed when it is built: add it in the set-up", c.Name, late)
		}
	}
	return nil
}
