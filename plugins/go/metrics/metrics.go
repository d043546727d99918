// Package metrics has counters and gauges that the host keeps and serves. They need no grant.
//
// Names of metrics and labels are in snake_case. The host drops what exceeds its bounds. While a
// module is built, and in native code, these functions do nothing.
package metrics

import (
	"maps"
	"slices"

	"oarlock.dev/sdk/internal/host"
	"oarlock.dev/sdk/internal/instance"
)

// Labels are a metric's, by name. It may have up to 8, none called `controller`.
type Labels map[string]string

// sorted keeps a call the same from one run to the next.
func (l Labels) sorted() []host.Label {
	var labels []host.Label
	for _, name := range slices.Sorted(maps.Keys(l)) {
		labels = append(labels, host.Label{Name: name, Value: l[name]})
	}
	return labels
}

// Count adds to oarlock_plugin_NAME_total.
func Count(name string, amount uint64, labels Labels) {
	if !instance.IsBuilding() {
		host.AddToCounter(name, labels.sorted(), amount)
	}
}

// Gauge sets oarlock_plugin_NAME.
func Gauge(name string, value float64, labels Labels) {
	setGauge(name, value, labels.sorted())
}

// ObjectGauge sets a gauge of the object that is being reconciled, which goes with it. Each
// reconcile's replace those of the one before.
func ObjectGauge(name string, value float64, labels Labels) {
	scope := host.Label{Name: "__scope__", Value: "object"}
	setGauge(name, value, append(labels.sorted(), scope))
}

func setGauge(name string, value float64, labels []host.Label) {
	if !instance.IsBuilding() {
		host.SetGauge(name, labels, value)
	}
}
