package web

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"oarlock.dev/sdk/hosthttp"
	"oarlock.dev/sdk/internal/host"
	"oarlock.dev/sdk/secrets"
)

const address = "https://127.0.0.1:1/path"

// fakeHost answers every request alike, and keeps the last.
type fakeHost struct {
	header   http.Header
	content  []byte
	isHidden bool

	sent        hosthttp.Request
	hadDeadline bool
}

func (f *fakeHost) transport() *http.Transport {
	send := func(ctx context.Context, request hosthttp.Request) (*hosthttp.Response, error) {
		f.sent = request
		_, f.hadDeadline = ctx.Deadline()
		return &hosthttp.Response{StatusCode: http.StatusOK, Header: f.header.Clone(), Body: 1}, nil
	}
	reveal := func(secrets.Handle) ([]byte, error) {
		if f.isHidden {
			return nil, &host.Failure{Reason: "Denied", Message: "no"}
		}
		return f.content, nil
	}
	// A package may have cloned the default transport before it is installed.
	outer := &http.Transport{ForceAttemptHTTP2: true}
	outer.Clone()
	install(outer, send, reveal)
	return outer
}

func newRequest(t *testing.T, method, url, content string) *http.Request {
	t.Helper()
	request, err := http.NewRequest(method, url, strings.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	return request
}

func roundTrip(t *testing.T, fake *fakeHost, request *http.Request) *http.Response {
	t.Helper()
	response, err := fake.transport().RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func TestTheHostGetsOnlyWhatItAccepts(t *testing.T) {
	fake := &fakeHost{}
	request := newRequest(t, "POST", "https://me:word@127.0.0.1:1/path", "ping")
	request.Header = http.Header{"connection": {"close"}, "Expect": {"100-continue"}, "X-Two": {"a", "b"}}
	roundTrip(t, fake, request)

	header := http.Header{"Accept-Encoding": {"gzip"}, "Authorization": {"Basic bWU6d29yZA=="}, "X-Two": {"a", "b"}}
	expected := hosthttp.Request{Method: "POST", URL: address, Header: header, Body: []byte("ping")}
	if !reflect.DeepEqual(fake.sent, expected) {
		t.Errorf("sent %+v", fake.sent)
	}
	if len(request.Header) != 3 || request.URL.User == nil {
		t.Errorf("the request was changed: %+v", request)
	}
}

func TestAClientsTimeoutBecomesADeadline(t *testing.T) {
	fake := &fakeHost{}
	client := http.Client{Transport: fake.transport(), Timeout: time.Minute}
	if _, err := client.Get(address); err != nil || !fake.hadDeadline {
		t.Errorf("deadline: %v, error: %v", fake.hadDeadline, err)
	}
}

func TestGzipIsUndoneOnlyIfTheTransportAskedForIt(t *testing.T) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	io.WriteString(writer, "pong")
	writer.Close()
	fake := &fakeHost{header: http.Header{"Content-Encoding": {"gzip"}}, content: packed.Bytes()}

	for wish, expected := range map[string]string{"": "pong", "gzip": packed.String()} {
		request := newRequest(t, "GET", address, "")
		request.Header.Set("Accept-Encoding", wish)
		response := roundTrip(t, fake, request)
		content, err := io.ReadAll(response.Body)
		if err != nil || string(content) != expected || response.Header.Get("Content-Encoding") != wish {
			t.Errorf("with %q: %q, %v, %v", wish, content, response.Header, err)
		}
	}
}

func TestAHiddenBodyNeverLooksEmpty(t *testing.T) {
	response := roundTrip(t, &fakeHost{isHidden: true}, newRequest(t, "GET", address, ""))
	for range 2 {
		if _, err := io.ReadAll(response.Body); err == nil || !strings.Contains(err.Error(), "`reveal: true`") {
			t.Errorf("the error is %v", err)
		}
	}
}

func TestWhatCannotBeHonouredIsRefused(t *testing.T) {
	changes := map[string]func(*http.Transport, *http.Request){
		"Host":     func(_ *http.Transport, r *http.Request) { r.Host = "localhost" },
		"upgrade":  func(_ *http.Transport, r *http.Request) { r.Header.Set("Upgrade", "h2c") },
		"trailers": func(_ *http.Transport, r *http.Request) { r.Trailer = http.Header{"Sum": {"1"}} },
		"TLSClientConfig": func(outer *http.Transport, _ *http.Request) {
			outer.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		},
	}
	for word, change := range changes {
		outer := new(fakeHost).transport()
		request := newRequest(t, "GET", address, "")
		change(outer, request)
		if _, err := outer.RoundTrip(request); err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("%s: the error is %v", word, err)
		}
	}
}

func TestACloneSaysThatThereAreNoSockets(t *testing.T) {
	clone := new(fakeHost).transport().Clone()
	for _, url := range []string{address, "http://127.0.0.1:1"} {
		if _, err := clone.RoundTrip(newRequest(t, "GET", url, "")); !errors.Is(err, errNoSockets) {
			t.Errorf("%s: the error is %v", url, err)
		}
	}
}
