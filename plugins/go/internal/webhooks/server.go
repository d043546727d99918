// Package webhooks is controller-runtime's webhook.Server without a socket. The host serves the
// API server, and each of its calls is put to the registered handler as the review that it was.
package webhooks

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// Server implements webhook.Server.
type Server struct {
	mux      *http.ServeMux
	handlers map[string]http.Handler
	// By the name that the host knows a hook by.
	pathOfHook map[string]string
}

// NewServer has no handlers.
func NewServer() *Server {
	return &Server{http.NewServeMux(), map[string]http.Handler{}, map[string]string{}}
}

// Register implements webhook.Server.
func (s *Server) Register(path string, handler http.Handler) {
	// Recovered, a panic would be a denial, which counts for nothing in a rollout.
	if hook, isAdmission := handler.(*admission.Webhook); isAdmission {
		hook.WithRecoverPanic(false)
	}
	s.mux.Handle(path, handler)
	s.handlers[path] = handler
}

// WebhookMux implements webhook.Server.
func (s *Server) WebhookMux() *http.ServeMux { return s.mux }

// NeedLeaderElection implements webhook.Server.
func (*Server) NeedLeaderElection() bool { return false }

// Start implements webhook.Server.
func (*Server) Start(context.Context) error { return nil }

// StartedChecker implements webhook.Server.
func (*Server) StartedChecker() healthz.Checker { return healthz.Ping }

// exchange posts a review to a handler, and decodes its answer.
func (s *Server) exchange(path string, review, answer any) error {
	body, err := json.Marshal(review)
	if err != nil {
		return err
	}
	request, err := http.NewRequest(http.MethodPost, path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	written := &response{header: http.Header{}, code: http.StatusOK}
	s.handlers[path].ServeHTTP(written, request)
	if written.code != http.StatusOK {
		return fmt.Errorf("the handler of %s answered %d", path, written.code)
	}
	return json.Unmarshal(written.Bytes(), answer)
}

type response struct {
	bytes.Buffer
	header http.Header
	code   int
}

func (r *response) Header() http.Header  { return r.header }
func (r *response) WriteHeader(code int) { r.code = code }
