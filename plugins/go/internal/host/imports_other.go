//go:build !wasip1

package host

import "unsafe"

const isHosted = false

// Reserve has nothing to do here.
func Reserve() {}

func release() {}

func kubeGet(apiVersion, plural string, hasNamespace uint32, namespace, name, options string, result unsafe.Pointer) {
}

func kubeList(apiVersion, plural string, hasNamespace uint32, namespace, options string, result unsafe.Pointer) {
}

func kubeCreate(apiVersion, plural string, hasNamespace uint32, namespace, object, options string, result unsafe.Pointer) {
}

func kubeApply(apiVersion, plural string, hasNamespace uint32, namespace, name, object, options string, result unsafe.Pointer) {
}

func kubePatch(apiVersion, plural string, hasNamespace uint32, namespace, name, patch, options string, result unsafe.Pointer) {
}

func kubeUpdate(apiVersion, plural string, hasNamespace uint32, namespace, name, object, options string, result unsafe.Pointer) {
}

func kubeDelete(apiVersion, plural string, hasNamespace uint32, namespace, name, options string, result unsafe.Pointer) {
}

func kubeEvict(apiVersion, plural string, hasNamespace uint32, namespace, name, options string, result unsafe.Pointer) {
}

func kubeRecordEvent(event string, result unsafe.Pointer) {}

func kubeDiscover(query string, result unsafe.Pointer) {}

func telemetryLog(level uint32, message string) {}
