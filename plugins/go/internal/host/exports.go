package host

import (
	"bytes"
	"unsafe"
)

// Argument copies a string that the host has passed to an export. An export takes all its arguments
// before it makes a host call.
func Argument(address, length uint32) []byte {
	return bytes.Clone(span{address, length}.view())
}

// What an export returns. An instance serves one call, so it is never freed.
var (
	exportArea    [3]uint32
	exportContent []byte
)

func lend(content []byte) (address, length uint32) {
	exportContent = content
	return uint32(uintptr(unsafe.Pointer(unsafe.SliceData(content)))), uint32(len(content))
}

// Return is the result of an export that gives a string.
func Return(content []byte) unsafe.Pointer {
	exportArea[0], exportArea[1] = lend(content)
	return unsafe.Pointer(&exportArea)
}

// ReturnResult is the result of an export that gives a string or bytes, or else an error's text.
func ReturnResult(content []byte, err error) unsafe.Pointer {
	exportArea[0] = 0
	if err != nil {
		exportArea[0] = 1
		content = bytes.ToValidUTF8([]byte(err.Error()), []byte(replacement))
	}
	exportArea[1], exportArea[2] = lend(content)
	return unsafe.Pointer(&exportArea)
}

// ReturnBool is the result of an export that gives a bool, or else an error's text.
func ReturnBool(value bool, err error) unsafe.Pointer {
	if err != nil {
		return ReturnResult(nil, err)
	}
	exportArea = [3]uint32{}
	if value {
		exportArea[1] = 1
	}
	return unsafe.Pointer(&exportArea)
}
