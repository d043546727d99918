package instance

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"

	"oarlock.dev/sdk/internal/host"
)

// `oarlock build` calls this, and then takes the snapshot.
//
//go:wasmexport oarlock-prepare
func prepare() {
	if err := prepareOrFail(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func prepareOrFail() error {
	if Setup == nil {
		return errors.New("nothing is registered: call Register from an init function, since main never runs")
	}
	input, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	if err := Setup(input); err != nil {
		return err
	}
	host.Reserve()
	if err := findRandomState(); err != nil {
		return err
	}
	// So that a call has as much room as it can before its first collection.
	runtime.GC()
	return nil
}
