// Package apiserver answers the requests of Kubernetes' own clients with the host's kube interface.
package apiserver

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"oarlock.dev/sdk/internal/instance"
)

// Config is for any client of client-go.
func Config(mapper meta.RESTMapper) *rest.Config {
	return &rest.Config{
		Host:      "https://kubernetes.invalid",
		UserAgent: "oarlock",
		Transport: transport{mapper},
		// The host paces the plugin.
		QPS: -1,
		ContentConfig: rest.ContentConfig{
			ContentType:        runtime.ContentTypeJSON,
			AcceptContentTypes: runtime.ContentTypeJSON,
		},
	}
}

type transport struct {
	mapper meta.RESTMapper
}

func (t transport) RoundTrip(sent *http.Request) (*http.Response, error) {
	request, err := parse(sent)
	if err != nil {
		return nil, err
	}
	if instance.IsBuilding() {
		return nil, NoCluster(sent.Method + " " + sent.URL.Path)
	}
	if err := sent.Context().Err(); err != nil {
		return nil, err
	}

	code := http.StatusOK
	if sent.Method == http.MethodPost {
		code = http.StatusCreated
	}
	reply, err := t.serve(request)
	if err != nil {
		status := StatusError(err, request.resource(), request.name).Status()
		status.APIVersion = "v1"
		status.Kind = "Status"
		code = int(status.Code)
		if reply, err = json.Marshal(status); err != nil {
			return nil, err
		}
	}
	return &http.Response{
		StatusCode:    code,
		Header:        http.Header{"Content-Type": {runtime.ContentTypeJSON}},
		Body:          io.NopCloser(bytes.NewReader(reply)),
		ContentLength: int64(len(reply)),
		Request:       sent,
	}, nil
}

func (t transport) serve(request *request) ([]byte, error) {
	hasName := request.name != ""
	switch {
	case request.impersonates:
		return nil, unsupported("a plugin cannot impersonate: it acts with its own grants")
	case request.Plural == "":
		return discovery(request)
	case request.query.Get("watch") == "true":
		return nil, unsupported("a plugin cannot open a watch: declare it with Watches in the set-up")
	case request.subresource != "":
		return serveSubresource(request)
	case request.method == http.MethodGet && hasName:
		return get(request)
	case request.method == http.MethodGet:
		return t.list(request)
	case request.method == http.MethodDelete && hasName:
		return remove(request)
	case request.method == http.MethodDelete:
		return removeAll(request)
	default:
		return write(request)
	}
}

func serveSubresource(request *request) ([]byte, error) {
	switch request.subresource {
	case "status", "scale", "resize", "approval":
		if request.method == http.MethodGet {
			return get(request)
		}
		return write(request)
	case "eviction":
		return evict(request)
	case "token":
		return nil, unsupported("a plugin never sees a token: request one as a handle, with the package secrets")
	default:
		return nil, unsupported("a plugin cannot use " + request.Plural + "/" + request.subresource)
	}
}

func unsupported(message string) *apierrors.StatusError {
	refusal := apierrors.NewMethodNotSupported(noResource, "")
	refusal.ErrStatus.Message = message
	return refusal
}
