package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"oarlock.dev/sdk/hosthttp"
	"oarlock.dev/sdk/secrets"
)

type (
	sender   func(context.Context, hosthttp.Request) (*hosthttp.Response, error)
	revealer func(secrets.Handle) ([]byte, error)
)

// These are about the connection, which is the host's. It refuses a request that has one.
var connectionHeaders = []string{"Connection", "Content-Length", "Expect", "Host", "Te", "Transfer-Encoding"}

type transport struct {
	// settings is the transport that code sees, and may change at any time.
	settings *http.Transport
	send     sender
	reveal   revealer
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Body != nil {
		defer request.Body.Close()
	}
	outgoing, err := t.translate(request)
	if err != nil {
		return nil, err
	}
	asksForGzip := t.mayAskForGzip(outgoing)
	if asksForGzip {
		outgoing.Header.Set("Accept-Encoding", "gzip")
	}
	reply, err := t.send(request.Context(), outgoing)
	if err != nil {
		return nil, err
	}
	return t.response(request, reply, asksForGzip), nil
}

func (t *transport) translate(request *http.Request) (hosthttp.Request, error) {
	if err := checkSupported(request); err != nil {
		return hosthttp.Request{}, err
	}
	address := *request.URL
	address.User = nil
	outgoing := hosthttp.Request{Method: request.Method, URL: address.String(), Header: headersOf(request)}

	var err error
	if address.Scheme == "https" {
		if outgoing.TLS, err = tlsOf(t.settings.TLSClientConfig); err != nil {
			return hosthttp.Request{}, err
		}
	}
	if request.Body != nil {
		if outgoing.Body, err = io.ReadAll(request.Body); err != nil {
			return hosthttp.Request{}, fmt.Errorf("cannot read the request's body: %w", err)
		}
	}
	return outgoing, nil
}

func checkSupported(request *http.Request) error {
	switch {
	case request.Host != "" && !strings.EqualFold(request.Host, request.URL.Host):
		return errors.New("a plugin cannot send a Host that differs from the URL's")
	case request.Header.Get("Upgrade") != "":
		return errors.New("a plugin cannot upgrade a connection: it sends single requests")
	case len(request.Trailer) > 0:
		return errors.New("a plugin cannot send trailers")
	}
	return nil
}

func headersOf(request *http.Request) http.Header {
	headers := http.Header{}
	for name, values := range request.Header {
		name = http.CanonicalHeaderKey(name)
		if !slices.Contains(connectionHeaders, name) {
			headers[name] = append(headers[name], values...)
		}
	}
	if user := request.URL.User; user != nil && headers.Get("Authorization") == "" {
		password, _ := user.Password()
		login := http.Request{Header: headers}
		login.SetBasicAuth(user.Username(), password)
	}
	return headers
}

// tlsOf refuses what the host cannot honour, since that would trust another server than was meant.
func tlsOf(config *tls.Config) (secrets.TLS, error) {
	if config == nil {
		return secrets.TLS{}, nil
	}
	hasIdentity := len(config.Certificates) > 0 || config.GetClientCertificate != nil
	hasOwnCheck := config.VerifyPeerCertificate != nil || config.VerifyConnection != nil
	if config.RootCAs != nil || hasIdentity || hasOwnCheck {
		return secrets.TLS{}, errors.New("the host cannot use the certificates or checks in TLSClientConfig: " +
			"give roots and a client certificate to the package oarlock.dev/sdk/hosthttp")
	}
	return secrets.TLS{ServerName: config.ServerName, Unverified: config.InsecureSkipVerify}, nil
}

// mayAskForGzip has the conditions of net/http.
func (t *transport) mayAskForGzip(request hosthttp.Request) bool {
	hasOwnWish := request.Header.Get("Accept-Encoding") != "" || request.Header.Get("Range") != ""
	return !t.settings.DisableCompression && !hasOwnWish && request.Method != http.MethodHead
}

func (t *transport) response(request *http.Request, reply *hosthttp.Response, askedForGzip bool) *http.Response {
	response := &http.Response{
		Status:        strings.TrimSpace(fmt.Sprintf("%d %s", reply.StatusCode, http.StatusText(reply.StatusCode))),
		StatusCode:    reply.StatusCode,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        reply.Header,
		Body:          http.NoBody,
		ContentLength: -1,
		Request:       request,
	}
	response.Header.Del("Transfer-Encoding")
	if length, err := strconv.ParseInt(reply.Header.Get("Content-Length"), 10, 64); err == nil {
		response.ContentLength = length
	}
	if reply.StatusCode == http.StatusNoContent || reply.StatusCode == http.StatusNotModified {
		response.ContentLength = 0
	}
	if request.Method == http.MethodHead || response.ContentLength == 0 {
		return response
	}

	isGzip := askedForGzip && strings.EqualFold(reply.Header.Get("Content-Encoding"), "gzip")
	if isGzip {
		response.Header.Del("Content-Encoding")
		response.Header.Del("Content-Length")
		response.ContentLength = -1
		response.Uncompressed = true
	}
	response.Body = &body{handle: reply.Body, reveal: t.reveal, isGzip: isGzip}
	return response
}
