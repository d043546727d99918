// Package web puts net/http's default transport over the host's `http` capability.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"

	"oarlock.dev/sdk/hosthttp"
	"oarlock.dev/sdk/internal/instance"
	"oarlock.dev/sdk/secrets"
)

var (
	errNoSockets = errors.New("a plugin has no sockets: send HTTP requests with http.DefaultTransport itself, " +
		"not a clone or a transport of your own, or with the package oarlock.dev/sdk/hosthttp")
	errBuilding = errors.New("no request can be sent while the module is built: send it from a reconcile")
)

// standard is taken early, since an init function may wrap http.DefaultTransport in something else.
var standard, _ = http.DefaultTransport.(*http.Transport)

// Install makes http.DefaultTransport go over the host, and gives other ways to the network an
// error that says why they fail.
func Install() {
	if standard == nil {
		standard = new(http.Transport)
		http.DefaultTransport = standard
	}
	install(standard, sendIfResumed, secrets.Handle.Reveal)
	net.DefaultResolver.PreferGo = true
	net.DefaultResolver.Dial = refuseToDial
}

// install changes a transport in place, for the sake of those who have a pointer to it.
func install(outer *http.Transport, send sender, reveal revealer) {
	// This also forgets HTTP/2, which a call of Clone registers for https.
	*outer = http.Transport{
		TLSClientConfig:    outer.TLSClientConfig,
		DisableCompression: outer.DisableCompression,
		DialContext:        refuseToDial,
		DialTLSContext:     refuseToDial,
		TLSNextProto:       map[string]func(string, *tls.Conn) http.RoundTripper{},
	}
	inner := &transport{settings: outer, send: send, reveal: reveal}
	outer.RegisterProtocol("http", inner)
	outer.RegisterProtocol("https", inner)
}

func sendIfResumed(ctx context.Context, request hosthttp.Request) (*hosthttp.Response, error) {
	if instance.IsBuilding() {
		return nil, errBuilding
	}
	return hosthttp.Send(ctx, request)
}

func refuseToDial(context.Context, string, string) (net.Conn, error) {
	return nil, errNoSockets
}
