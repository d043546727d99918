// Package host calls the functions of the WIT package oarlock:plugin, by the canonical ABI.
//
// Outside WebAssembly it still compiles, so that code which uses it can be tested natively. Every
// call then fails with the reason NoHost.
package host

import (
	"bytes"
	"unsafe"
)

// Failure is a host call that was refused or that failed.
type Failure struct {
	// Reason is one word, such as Denied, NotFound or Conflict. The set is open.
	Reason string
	// Message is the cause, for a person.
	Message string
}

func (f *Failure) Error() string {
	return f.Reason + ": " + f.Message
}

// span is a string or a list, as the canonical ABI lays it out.
type span struct {
	address uint32
	length  uint32
}

// At turns an address in linear memory into a pointer.
func At(address uint32) unsafe.Pointer {
	return unsafe.Add(nil, address)
}

func (s span) view() []byte {
	if s.length == 0 {
		return nil
	}
	return unsafe.Slice((*byte)(At(s.address)), s.length)
}

// returnArea takes the result of each call. It is not on the stack, which Go may move.
var returnArea [3]uint64

var result = unsafe.Pointer(&returnArea)

// How many goroutines are copying a result.
var readers int

func finishReading() {
	readers--
	if readers == 0 {
		release()
	}
}

// read copies a result of the form result<T, failure>. The value follows the tag at T's alignment.
func read[T any](alignment int, lift func(value unsafe.Pointer) T) (T, error) {
	var none T
	if !isHosted {
		return none, &Failure{Reason: "NoHost", Message: "this call works only in a plugin"}
	}
	// Go may run another goroutine whenever it allocates, and that may call the host too. So the
	// result goes to the stack first, and what it points to stays until the last reader is done.
	returned := returnArea
	readers++
	defer finishReading()
	own := returned
	value := unsafe.Add(unsafe.Pointer(&own), alignment)
	if uint8(own[0]) != 0 {
		failure := (*[2]span)(value)
		return none, &Failure{Reason: string(failure[0].view()), Message: string(failure[1].view())}
	}
	return lift(value), nil
}

func readNothing() error {
	_, err := read(4, func(unsafe.Pointer) struct{} { return struct{}{} })
	return err
}

func readBytes() ([]byte, error) {
	return read(4, func(value unsafe.Pointer) []byte { return bytes.Clone((*span)(value).view()) })
}

func readList() ([][]byte, error) {
	return read(4, func(value unsafe.Pointer) [][]byte {
		list := (*span)(value)
		items := make([][]byte, list.length)
		if list.length == 0 {
			return items
		}
		for place, item := range unsafe.Slice((*span)(At(list.address)), list.length) {
			items[place] = bytes.Clone(item.view())
		}
		return items
	})
}

// text lends bytes to a host call, which takes both a string and a list<u8> in this form.
func text(content []byte) string {
	return unsafe.String(unsafe.SliceData(content), len(content))
}
