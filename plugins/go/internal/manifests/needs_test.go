package manifests

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var boats = []schema.GroupResource{{Group: "example.com", Resource: "boats"}}

func rule(group, resources, verbs string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{
		APIGroups:     []string{group},
		Resources:     strings.Fields(resources),
		Verbs:         strings.Fields(verbs),
		ResourceNames: names,
	}
}

func TestNeedsAllowWhatTheRoleDoesAndNoMore(t *testing.T) {
	const certificates = "certificates.k8s.io"
	project := Project{Roles: []rbacv1.Role{{Rules: []rbacv1.PolicyRule{
		rule("", "pods nodes", "list watch"),
		rule("", "services", "create"),
		rule("", "secrets", "get update", "only"),
		rule("", "events", "create patch"),
		rule("", "pods/exec pods/status", "*"),
		rule("apps", "deployments", "deletecollection"),
		rule("rbac.authorization.k8s.io", "roles", "escalate"),
		rule(certificates, "certificatesigningrequests/approval", "update"),
		rule(certificates, "signers", "approve", "example.com/web"),
		rule("example.com", "*", "get"),
	}}}}
	needs, remarks, err := project.Needs(Context{Owners: boats, Known: boats})
	if err != nil {
		t.Fatal(err)
	}

	var got []string
	for _, need := range needs {
		limits := slices.Concat(need.Names, need.Finalizers, need.Signers)
		got = append(got, fmt.Sprint(need.Resources, need.Verbs, limits, need.Reveal, need.Optional))
	}
	expected := []string{
		"[pods nodes] [get list watch] [] <nil> false",
		"[services] [create] [] <nil> false",
		"[secrets] [get] [only] true true",
		"[secrets] [get update finalize] [only *] <nil> false",
		"[events] [create] [] <nil> false",
		"[events] [create patch] [] <nil> false",
		"[pods/status] [get update patch] [] <nil> false",
		"[deployments] [list delete] [] <nil> false",
		"[certificatesigningrequests/approval] [update] [example.com/web] <nil> false",
		"[* boats/status boats/scale] [get] [] <nil> false",
		"[boats/finalizers] [update] [] <nil> false",
		"[*] [discover] [] <nil> true",
	}
	if !slices.Equal(got, expected) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
	if len(remarks) != 2 || !strings.Contains(remarks[0], "pods/exec") || !strings.Contains(remarks[1], "escalate") {
		t.Errorf("got the remarks %q", remarks)
	}
}

func TestARoleNeverBecomesANeedForEveryNamespace(t *testing.T) {
	role := rbacv1.Role{Rules: []rbacv1.PolicyRule{rule("", "secrets", "get")}}
	role.Kind = "Role"
	role.Namespace = "system"
	project := Project{Roles: []rbacv1.Role{role}}
	if _, _, err := project.Needs(Context{}); err == nil || !strings.Contains(err.Error(), "Options.RoleNamespace") {
		t.Errorf("got %v", err)
	}
	needs, _, _ := project.Needs(Context{Namespace: "boats"})
	for _, need := range needs[:2] {
		if !slices.Equal(need.Namespaces, []string{"boats"}) {
			t.Errorf("got %v", need)
		}
	}
}
