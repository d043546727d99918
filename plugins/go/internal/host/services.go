package host

// CallEtcd calls etcd.call.
func CallEtcd(connection, request []byte) ([]byte, error) {
	etcdCall(text(connection), text(request), result)
	return readBytes()
}

// SendHTTP calls http.send.
func SendHTTP(request, body []byte) ([]byte, error) {
	httpSend(text(request), text(body), result)
	return readBytes()
}

// Render calls render.render.
func Render(renderer string, input, options []byte) ([]byte, error) {
	renderRender(valid(renderer), valid(text(input)), text(options), result)
	return readBytes()
}
