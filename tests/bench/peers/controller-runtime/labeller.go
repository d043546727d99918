package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// labeller has the two hooks of the example require-labels.
type labeller struct {
	required []string
	defaults map[string]string
}

func addLabeller(manager ctrl.Manager) error {
	hooks := &labeller{required: []string{"team"}, defaults: map[string]string{"tier": "standard"}}
	return ctrl.NewWebhookManagedBy(manager, &corev1.ConfigMap{}).WithDefaulter(hooks).WithValidator(hooks).Complete()
}

func webhookServer(port int, certificates string) webhook.Server {
	// The API server speaks HTTP/1.1 to a Service, but would take HTTP/2 on loopback.
	onlyHTTP1 := func(config *tls.Config) { config.NextProtos = []string{"http/1.1"} }
	return webhook.NewServer(webhook.Options{
		Host:    "127.0.0.1",
		Port:    port,
		CertDir: certificates,
		TLSOpts: []func(*tls.Config){onlyHTTP1},
	})
}

func (l *labeller) Default(_ context.Context, object *corev1.ConfigMap) error {
	for label, value := range l.defaults {
		if !metav1.HasLabel(object.ObjectMeta, label) {
			metav1.SetMetaDataLabel(&object.ObjectMeta, label, value)
		}
	}
	return nil
}

func (l *labeller) ValidateCreate(_ context.Context, object *corev1.ConfigMap) (admission.Warnings, error) {
	return l.validate(nil, object)
}

func (l *labeller) ValidateUpdate(_ context.Context, old, object *corev1.ConfigMap) (admission.Warnings, error) {
	return l.validate(old, object)
}

func (l *labeller) ValidateDelete(context.Context, *corev1.ConfigMap) (admission.Warnings, error) {
	return nil, nil
}

func (l *labeller) validate(old, object *corev1.ConfigMap) (admission.Warnings, error) {
	if object.Name == "kube-root-ca.crt" {
		return nil, nil
	}
	var warnings admission.Warnings
	var missing []string
	for _, label := range l.required {
		if metav1.HasLabel(object.ObjectMeta, label) {
			continue
		}
		if old != nil && !metav1.HasLabel(old.ObjectMeta, label) {
			warnings = append(warnings, "it should have the label "+label)
		} else {
			missing = append(missing, label)
		}
	}
	if len(missing) > 0 {
		return warnings, fmt.Errorf("it must have these labels: %s", strings.Join(missing, ", "))
	}
	return warnings, nil
}
