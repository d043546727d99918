package apiserver

// `oarlock build` finds this by its name, and has each protobuf method that it empties lead here.
//
//go:noinline
func refuseProtobuf() {
	panic("a plugin cannot use protobuf: leave the client's ContentType as JSON")
}

// Nothing calls it, and the linker would drop it.
var keptForTheBuild func()

func init() {
	keptForTheBuild = refuseProtobuf
}
