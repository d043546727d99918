// Package render calls a renderer from a controller. To write a renderer, see package renderer.
package render

import (
	"encoding/json"
	"fmt"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/host"
	"oarlock.dev/sdk/internal/wire"
	"oarlock.dev/sdk/secrets"
)

// Fill asks the host to put a value into the input.
type Fill struct {
	// Pointer is a JSON pointer to a place that exists.
	Pointer string
	Handle  secrets.Handle
	// Base64 is for a value that is not text.
	Base64 bool
}

// Rendered is a renderer's output.
type Rendered struct {
	// Format is what the renderer calls it, such as cloud-config.
	Format string
	Data   secrets.Handle
}

// Render calls the renderer Plugin of this name, with the JSON of input.
func Render(renderer string, input any, fills ...Fill) (Rendered, error) {
	document, err := json.Marshal(input)
	if err != nil {
		return Rendered{}, fmt.Errorf("the input for %s: %w", renderer, err)
	}
	var options contract.RenderOptions
	for _, fill := range fills {
		options.Fill = append(options.Fill, contract.Fill{
			Pointer: fill.Pointer,
			Handle:  uint32(fill.Handle),
			Base64:  fill.Base64,
		})
	}
	rendered, err := wire.Decode[contract.Rendered](host.Render(renderer, document, wire.Encode(options)))
	return Rendered{Format: rendered.Format, Data: secrets.Handle(rendered.Data)}, err
}
