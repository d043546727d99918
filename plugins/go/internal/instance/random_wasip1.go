package instance

import (
	"bytes"
	"fmt"
	"math/rand"
	"reflect"
	"runtime"
	"unsafe"

	"oarlock.dev/sdk/internal/host"
)

// A snapshot holds the state of every generator, so each call would draw the same values. Two kinds
// are seeded again as a call begins:
//
//   - The runtime's, which is behind the functions of math/rand and math/rand/v2.
//   - Each rand.NewSource that was seeded from the clock, such as the one behind apimachinery's
//     rand.String. The clock reads zero while a module is built, so these can be found in memory by
//     the state that this seed gives.
//
// crypto/rand keeps no state.

//go:linkname runtimeGenerator runtime.globalRand
var runtimeGenerator struct {
	lock     uintptr
	seed     [32]byte
	buffer   [32]uint64
	key      [4]uint64
	counters [4]uint32
	isSeeded bool
}

//go:linkname endOfMemory runtime.bloc
var endOfMemory uintptr

//go:linkname seedRuntime runtime.randinit
func seedRuntime()

//go:linkname seedThread runtime.mrandinit
func seedThread(thread unsafe.Pointer)

//go:linkname acquireThread runtime.acquirem
func acquireThread() unsafe.Pointer

//go:linkname releaseThread runtime.releasem
func releaseThread(thread unsafe.Pointer)

const (
	sourceWords = 607
	// Each draw from a new source overwrites one of its words. This one goes last.
	lastWordToChange = 334
)

// sourceState is what rand.NewSource allocates.
type sourceState struct {
	tap   int
	feed  int
	words [sourceWords]int64
}

// frozenSource has an address and no pointer, since the source may be garbage by now.
type frozenSource struct {
	address uint32
	state   sourceState
}

var (
	frozenSources []frozenSource
	// It is seeded in place of each, and copied there.
	scratchSource = rand.NewSource(1)
)

func stateOf(source rand.Source) *sourceState {
	return (*sourceState)(reflect.ValueOf(source).UnsafePointer())
}

func findRandomState() error {
	sizeOfSource := reflect.TypeOf(scratchSource).Elem().Size()
	if !runtimeGenerator.isSeeded || sizeOfSource != unsafe.Sizeof(sourceState{}) {
		return fmt.Errorf("the random generators of %s cannot be seeded again: use an older Go", runtime.Version())
	}
	scratchSource.Seed(0)
	mark := stateOf(scratchSource).words[lastWordToChange]
	offsetOfMark := uint32(unsafe.Offsetof(sourceState{}.words)) + 8*lastWordToChange
	end := uint32(endOfMemory - unsafe.Sizeof(sourceState{}))

	var candidates []uint32
	for address := uint32(4096); address < end; address += 8 {
		if *(*int64)(host.At(address + offsetOfMark)) == mark {
			candidates = append(candidates, address)
		}
	}
	scratchAddress := uint32(uintptr(unsafe.Pointer(stateOf(scratchSource))))
	for _, address := range candidates {
		if address != scratchAddress && isSeededFromClock(address) {
			frozenSources = append(frozenSources, frozenSource{address, *stateOf(scratchSource)})
		}
	}
	return nil
}

// isSeededFromClock leaves scratchSource in the state that it compared with.
func isSeededFromClock(address uint32) bool {
	scratchSource.Seed(0)
	tap := *(*int)(host.At(address))
	for draws := 0; draws < sourceWords && stateOf(scratchSource).tap != tap; draws++ {
		scratchSource.Int63()
	}
	return holds(address, stateOf(scratchSource))
}

func holds(address uint32, state *sourceState) bool {
	size := unsafe.Sizeof(*state)
	actual := unsafe.Slice((*byte)(host.At(address)), size)
	return bytes.Equal(actual, unsafe.Slice((*byte)(unsafe.Pointer(state)), size))
}

func reseed() {
	runtimeGenerator.isSeeded = false
	seedRuntime()
	thread := acquireThread()
	seedThread(thread)
	releaseThread(thread)

	for place := range frozenSources {
		source := &frozenSources[place]
		// The memory of one that was garbage may hold something else by now.
		if holds(source.address, &source.state) {
			scratchSource.Seed(rand.Int63())
			*(*sourceState)(host.At(source.address)) = *stateOf(scratchSource)
		}
	}
}
