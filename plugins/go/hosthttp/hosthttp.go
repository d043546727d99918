// Package hosthttp sends single HTTP requests that carry hidden values, or whose response is one.
// For any other request, net/http's default client works as well.
package hosthttp

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/host"
	"oarlock.dev/sdk/internal/wire"
	"oarlock.dev/sdk/secrets"
)

// Request is one request. An `http` rule must allow its URL and its method, and name the sources of
// its hidden values in `secrets`.
type Request struct {
	// Method is GET, if empty.
	Method string
	URL    string
	Header http.Header
	// SecretHeaders are sent besides Header.
	SecretHeaders []SecretHeader
	BasicAuth     *BasicAuth
	Body          []byte
	// SecretBody takes the place of Body. If it is hidden, the rule must say `secretsInBody`.
	SecretBody secrets.Handle
	TLS        secrets.TLS
}

// SecretHeader is a header whose value is some text, such as "Bearer ", and then a hidden value.
type SecretHeader struct {
	Name   string
	Prefix string
	Value  secrets.Handle
}

// BasicAuth is a login with a hidden password.
type BasicAuth struct {
	User     string
	Password secrets.Handle
}

// Response is a server's answer, whatever its status.
type Response struct {
	StatusCode int
	// Header lacks any that repeats a hidden value of the request.
	Header http.Header
	// Body is hidden, unless the rule says `reveal`.
	Body secrets.Handle
}

// Send follows no redirect. It ends at the context's deadline or, with none, after 10 seconds.
func Send(ctx context.Context, request Request) (*Response, error) {
	head := request.head()
	reply, err := wire.Decode[contract.HTTPResponse](wire.WithDeadline(ctx, func(timeoutMs *uint64) ([]byte, error) {
		head.TimeoutMs = timeoutMs
		return host.SendHTTP(wire.Encode(head), request.Body)
	}))
	if err != nil {
		return nil, err
	}
	response := &Response{StatusCode: int(reply.Status), Header: http.Header{}, Body: secrets.Handle(reply.Body)}
	for _, header := range reply.Headers {
		response.Header.Add(header[0], header[1])
	}
	return response, nil
}

func (r Request) head() contract.HTTPRequest {
	head := contract.HTTPRequest{
		Method: r.Method,
		URL:    r.URL,
		Body:   wire.Optional(uint32(r.SecretBody)),
		TLS:    r.TLS.Contract(),
	}
	if head.Method == "" {
		head.Method = http.MethodGet
	}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		for _, value := range r.Header[name] {
			head.Headers = append(head.Headers, contract.HTTPHeader{Name: name, Value: &value})
		}
	}
	for _, header := range r.SecretHeaders {
		handle := uint32(header.Value)
		head.Headers = append(head.Headers, contract.HTTPHeader{Name: header.Name, Value: &header.Prefix, Handle: &handle})
	}
	if r.BasicAuth != nil {
		head.BasicAuth = &contract.BasicAuth{User: r.BasicAuth.User, Password: uint32(r.BasicAuth.Password)}
	}
	return head
}
