package host

import "unsafe"

const isHosted = true

//go:wasmimport oarlock:plugin/kube@0.1.1 get
func kubeGet(apiVersion, plural string, hasNamespace uint32, namespace, name, options string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/kube@0.1.1 list
func kubeList(apiVersion, plural string, hasNamespace uint32, namespace, options string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/kube@0.1.1 create
func kubeCreate(apiVersion, plural string, hasNamespace uint32, namespace, object, options string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/kube@0.1.1 apply
func kubeApply(apiVersion, plural string, hasNamespace uint32, namespace, name, object, options string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/kube@0.1.1 patch
func kubePatch(apiVersion, plural string, hasNamespace uint32, namespace, name, patch, options string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/kube@0.1.1 update
func kubeUpdate(apiVersion, plural string, hasNamespace uint32, namespace, name, object, options string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/kube@0.1.1 delete
func kubeDelete(apiVersion, plural string, hasNamespace uint32, namespace, name, options string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/kube@0.1.1 evict
func kubeEvict(apiVersion, plural string, hasNamespace uint32, namespace, name, options string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/kube@0.1.1 record-event
func kubeRecordEvent(event string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/kube@0.1.1 discover
func kubeDiscover(query string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/telemetry@0.1.1 log
func telemetryLog(level uint32, message string)
