package host

import (
	"runtime"
	"strings"
	"unsafe"
)

// Label is the name and the value of a metric's label.
type Label struct {
	Name  string
	Value string
}

// AddToCounter calls telemetry.add-to-counter.
func AddToCounter(name string, labels []Label, amount uint64) {
	lendLabels(labels, func(list unsafe.Pointer) {
		telemetryAddToCounter(valid(name), list, uint32(len(labels)), amount)
	})
}

// SetGauge calls telemetry.set-gauge.
func SetGauge(name string, labels []Label, value float64) {
	lendLabels(labels, func(list unsafe.Pointer) {
		telemetrySetGauge(valid(name), list, uint32(len(labels)), value)
	})
}

// lendLabels lays labels out as a list<tuple<string, string>>, for as long as call runs.
func lendLabels(labels []Label, call func(list unsafe.Pointer)) {
	// A span's address does not follow a stack that moves. A Builder keeps its text on the heap.
	var builder strings.Builder
	// The spare word gives even an empty list an aligned address.
	words := make([]uint32, 0, 4*len(labels)+1)
	for _, label := range labels {
		for _, part := range []string{valid(label.Name), valid(label.Value)} {
			words = append(words, uint32(builder.Len()), uint32(len(part)))
			builder.WriteString(part)
		}
	}
	texts := builder.String()
	start := uint32(uintptr(unsafe.Pointer(unsafe.StringData(texts))))
	for place := 0; place < len(words); place += 2 {
		words[place] += start
	}
	call(unsafe.Pointer(unsafe.SliceData(words)))
	runtime.KeepAlive(texts)
}
