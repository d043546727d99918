//go:build controller_runtime_before_23

package controller

func (*calls) useNewerMethods() {}
