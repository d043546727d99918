package operator

import (
	"encoding/json"
	"unsafe"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"oarlock.dev/sdk/internal/controllers"
	"oarlock.dev/sdk/internal/host"
	"oarlock.dev/sdk/internal/instance"
)

// serve decodes an export's argument, and has the plugin answer it.
func serve[Request, Reply any](address, length uint32, answer func(Request) (Reply, error)) (reply Reply, err error) {
	argument := host.Argument(address, length)
	instance.Serve(func() {
		var request Request
		if err = json.Unmarshal(argument, &request); err == nil {
			reply, err = answer(request)
		}
	})
	return reply, err
}

func returnJSON(reply any, err error) unsafe.Pointer {
	if err != nil {
		return host.ReturnResult(nil, err)
	}
	return host.ReturnResult(json.Marshal(reply))
}

//go:wasmexport oarlock:plugin/reconciler@0.1.1#describe
func exportDescribe(address, length uint32) unsafe.Pointer {
	return host.ReturnResult(serve(address, length, running.describe))
}

//go:wasmexport oarlock:plugin/reconciler@0.1.1#reconcile
func exportReconcile(address, length uint32) unsafe.Pointer {
	outcome, err := serve(address, length, running.reconcile)
	if err != nil {
		outcome = controllers.Outcome(reconcile.Result{}, err)
	}
	// An outcome has only text and numbers.
	encoded, _ := json.Marshal(outcome)
	return host.Return(encoded)
}

//go:wasmexport oarlock:plugin/mapper@0.1.1#map
func exportMap(address, length uint32) unsafe.Pointer {
	return returnJSON(serve(address, length, running.handle))
}

//go:wasmexport oarlock:plugin/predicate@0.1.1#filter
func exportFilter(address, length uint32) unsafe.Pointer {
	keys, err := serve(address, length, running.handle)
	return host.ReturnBool(len(keys) > 0, err)
}

//go:wasmexport oarlock:plugin/admission@0.1.1#admit
func exportAdmit(address, length uint32) unsafe.Pointer {
	return returnJSON(serve(address, length, running.admit))
}

//go:wasmexport oarlock:plugin/converter@0.1.1#convert
func exportConvert(address, length uint32) unsafe.Pointer {
	return returnJSON(serve(address, length, running.convert))
}
