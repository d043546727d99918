//go:build ignore

// The nursery as a plugin.
package main

import (
	"oarlock.dev/sdk/operator"

	"example.com/nursery/internal/nursery"
)

func init() {
	operator.Register(operator.Options{Scheme: nursery.Scheme()}, nursery.Setup)
}

func main() {}
