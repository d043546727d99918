package host

import "unsafe"

// The host puts arguments and replies into memory that it gets from cabi_realloc. That runs in the
// middle of a host call, where the guest may not call the host again. Go's allocator may do just
// that, to read the clock. So this memory comes from beneath the allocator, and is used again once
// its contents have been copied to Go's heap.

const (
	blockSize = 256 << 10
	// Each block is larger than all before it together, so this many never run out.
	mostBlocks = 16
)

type block struct {
	start uintptr
	size  uintptr
}

var (
	blocks [mostBlocks]block
	// The block that is being filled, and how much of it is.
	currentBlock int
	usedOfBlock  uintptr
)

//go:linkname sbrk runtime.sbrk
func sbrk(size uintptr) unsafe.Pointer

// The host never resizes what it has allocated, since its strings and ours are both UTF-8.
//
//go:wasmexport cabi_realloc
//go:nosplit
func allocate(_, _, alignment, size uint32) uint32 {
	for {
		current := &blocks[currentBlock]
		if current.size == 0 {
			current.size = max(blockSize<<currentBlock, uintptr(size))
			current.start = uintptr(sbrk(current.size))
		}
		offset := (usedOfBlock + uintptr(alignment) - 1) &^ (uintptr(alignment) - 1)
		if offset+uintptr(size) <= current.size {
			usedOfBlock = offset + uintptr(size)
			return uint32(current.start + offset)
		}
		currentBlock++
		usedOfBlock = 0
	}
}

// Reserve takes the first block ahead of the snapshot, so that most calls need not grow the memory.
func Reserve() {
	allocate(0, 0, 1, 0)
}

// release frees all that the host has allocated.
func release() {
	currentBlock = 0
	usedOfBlock = 0
}
