//go:build !controller_runtime_before_21

package hostcache

import toolscache "k8s.io/client-go/tools/cache"

func (i informer) AddEventHandlerWithOptions(handler toolscache.ResourceEventHandler, _ toolscache.HandlerOptions) (toolscache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandler(handler)
}
