// Package manifests holds what controller-gen has generated for a project, and derives the plugin's
// needs from that.
package manifests

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
)

// Project is what `oarlock build` passes to the set-up.
type Project struct {
	Name string
	// Roles has ClusterRoles too, which have no namespace.
	Roles    []rbacv1.Role
	Webhooks []WebhookConfiguration
	// CRDs are the project's own, and ExternalCRDs those of others.
	CRDs         []CRD
	ExternalCRDs []CRD
}

// WebhookConfiguration is a mutating or a validating one.
type WebhookConfiguration struct {
	Kind string
	// A validating hook has some of the fields of a mutating one.
	Webhooks []admissionv1.MutatingWebhook
}

// CRD is a CustomResourceDefinition without its schemas.
type CRD struct {
	Group      string
	Kind       string
	Plural     string
	Namespaced bool
	Versions   []string
	Served     []string
}
