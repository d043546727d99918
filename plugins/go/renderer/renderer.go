// Package renderer makes a module a renderer: a plugin that turns one JSON document into bytes.
//
// A renderer sees keys, so it has no capabilities. It may read the clock and draw random bytes.
package renderer

import (
	"encoding/json"
	"errors"
	"fmt"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/instance"
)

// Renderer is what a module registers. Config and Input are read from JSON.
type Renderer[Config, Input any] struct {
	Name    string
	Version string
	// Defaults are the settings that the Plugin's spec.config is laid over. A field that Config
	// lacks is refused.
	Defaults Config
	// Describe checks the settings, and names the output's format.
	Describe func(config Config) (format string, err error)
	// Render makes the output. Fields that Input lacks are ignored, since an input may gain some.
	// Refuse an input with Invalid or Unsupported. Any other error counts as the renderer's own fault.
	Render func(input Input, config Config) ([]byte, error)
}

// exports is a Renderer without its types.
type exports interface {
	check() error
	describe(config []byte) ([]byte, error)
	render(config, input []byte) ([]byte, error)
}

var registered []exports

// Register makes the module this renderer. Call it once, from an init function.
func Register[Config, Input any](renderer Renderer[Config, Input]) {
	registered = append(registered, renderer)
	instance.Setup = func([]byte) error {
		if len(registered) > 1 {
			return errors.New("renderer.Register was called twice: a module is one renderer")
		}
		return registered[0].check()
	}
}

func (r Renderer[Config, Input]) check() error {
	if r.Name == "" || r.Version == "" || r.Describe == nil || r.Render == nil {
		return errors.New("a Renderer needs a Name, a Version, Describe and Render")
	}
	return nil
}

// An instance serves one call, so it does not matter that maps in the defaults are written to.
func (r Renderer[Config, Input]) settings(config []byte) (Config, error) {
	settings := r.Defaults
	err := instance.DecodeConfig(config, &settings)
	return settings, err
}

func (r Renderer[Config, Input]) describe(config []byte) ([]byte, error) {
	settings, err := r.settings(config)
	if err != nil {
		return nil, err
	}
	format, err := r.Describe(settings)
	if err != nil {
		return nil, err
	}
	return json.Marshal(contract.RendererDescription{Name: r.Name, Version: r.Version, Format: format})
}

func (r Renderer[Config, Input]) render(config, document []byte) ([]byte, error) {
	settings, err := r.settings(config)
	if err != nil {
		return nil, fmt.Errorf("the settings: %w", err)
	}
	var input Input
	if err := json.Unmarshal(document, &input); err != nil {
		return nil, invalidInput(document, err)
	}
	return r.Render(input, settings)
}
