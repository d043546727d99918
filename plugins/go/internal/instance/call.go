// Package instance is the life of a module: it is set up once while it is built, saved as a
// snapshot, and then resumed for each call.
package instance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"oarlock.dev/sdk/internal/host"
)

// Setup finishes the set-up, after every package has been initialised. The package that has the
// module's exports sets it. Its argument is the JSON that `oarlock build` passes.
var Setup func(input []byte) error

var isResumed bool

// IsBuilding is whether the snapshot has yet to be taken. Until then, there is no host to call.
func IsBuilding() bool {
	return !isResumed
}

// Serve runs the body of an export. A panic is logged with its stack, and ends the call as a trap.
func Serve(export func()) {
	isResumed = true
	reseed()
	defer ReportPanic()
	export()
	finishGoroutines()
}

// Each turn runs many goroutines, until they wait.
const turnsToFinish = 16

// finishGoroutines lets those do their work that can without waiting, such as an Event broadcaster
// that has just been handed an Event. The instance ends with the call.
func finishGoroutines() {
	for turn := 0; turn < turnsToFinish && runtime.NumGoroutine() > 1; turn++ {
		runtime.Gosched()
	}
}

// ReportPanic is for defer.
func ReportPanic() {
	if cause := recover(); cause != nil {
		Log(host.Error, fmt.Sprintf("panic: %v\n\n%s", cause, stackOfPanic()))
		os.Exit(2)
	}
}

// stackOfPanic leaves out the frames that report it.
func stackOfPanic() []byte {
	stack := debug.Stack()
	_, fromPanic, found := bytes.Cut(stack, []byte("\npanic("))
	if !found {
		return stack
	}
	// A frame has two lines.
	lines := bytes.SplitN(fromPanic, []byte("\n"), 3)
	return lines[len(lines)-1]
}

// Log writes to the host's log or, while the module is built, to the build's output.
func Log(level host.Level, message string) {
	if isResumed {
		host.Log(level, message)
	} else if level >= host.Warn {
		fmt.Fprintln(os.Stderr, message)
	}
}

// DecodeConfig fills a struct from a Plugin's spec.config, and refuses a field that it lacks.
func DecodeConfig(config []byte, settings any) error {
	decoder := json.NewDecoder(bytes.NewReader(config))
	decoder.DisallowUnknownFields()
	return decoder.Decode(settings)
}
