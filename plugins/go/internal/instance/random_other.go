//go:build !wasip1

package instance

func reseed() {}
