package apiserver

import (
	"io"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"oarlock.dev/sdk/internal/host"
)

// request is an HTTP request in the API's terms. One for discovery has no plural.
type request struct {
	host.Collection
	method       string
	path         string
	name         string
	subresource  string
	query        url.Values
	contentType  string
	body         []byte
	metadataOnly bool
	impersonates bool
}

func parse(sent *http.Request) (*request, error) {
	contentType, _, _ := strings.Cut(sent.Header.Get("Content-Type"), ";")
	parsed := &request{
		method:       sent.Method,
		path:         strings.Trim(sent.URL.Path, "/"),
		query:        sent.URL.Query(),
		contentType:  contentType,
		metadataOnly: strings.Contains(sent.Header.Get("Accept"), "as=PartialObjectMetadata"),
		impersonates: sent.Header.Get("Impersonate-User") != "",
	}
	parsed.locate()
	if sent.Body == nil {
		return parsed, nil
	}
	defer sent.Body.Close()
	body, err := io.ReadAll(sent.Body)
	parsed.body = body
	return parsed, err
}

// locate reads the path, which is {api/VERSION|apis/GROUP/VERSION}[/namespaces/NAMESPACE]/PLURAL[/NAME[/SUBRESOURCE]].
func (r *request) locate() {
	parts := strings.Split(r.path, "/")
	switch {
	case parts[0] == "api" && len(parts) >= 2:
		r.APIVersion = parts[1]
		parts = parts[2:]
	case parts[0] == "apis" && len(parts) >= 3:
		r.APIVersion = parts[1] + "/" + parts[2]
		parts = parts[3:]
	default:
		return
	}
	isOfNamespace := len(parts) == 3 && (parts[2] == "status" || parts[2] == "finalize")
	if len(parts) >= 3 && parts[0] == "namespaces" && !isOfNamespace {
		r.Namespace = parts[1]
		parts = parts[2:]
	}
	parts = append(parts, "", "", "")
	r.Plural = parts[0]
	r.name = parts[1]
	r.subresource = parts[2]
}

func (r *request) groupVersion() schema.GroupVersion {
	return schema.FromAPIVersionAndKind(r.APIVersion, "").GroupVersion()
}

func (r *request) resource() schema.GroupResource {
	return r.groupVersion().WithResource(r.Plural).GroupResource()
}

func (r *request) isDryRun() bool {
	return r.query.Has("dryRun")
}
