package renderer

import (
	"unsafe"

	"oarlock.dev/sdk/internal/host"
	"oarlock.dev/sdk/internal/instance"
)

//go:wasmexport oarlock:plugin/formatter@0.1.1#describe
func exportDescribe(configAddress, configLength uint32) (result unsafe.Pointer) {
	config := host.Argument(configAddress, configLength)
	instance.Serve(func() {
		result = host.ReturnResult(registered[0].describe(config))
	})
	return result
}

//go:wasmexport oarlock:plugin/formatter@0.1.1#render
func exportRender(configAddress, configLength, inputAddress, inputLength uint32) (result unsafe.Pointer) {
	config := host.Argument(configAddress, configLength)
	input := host.Argument(inputAddress, inputLength)
	instance.Serve(func() {
		output, err := registered[0].render(config, input)
		result = host.ReturnResult(output, forHost(err))
	})
	return result
}
