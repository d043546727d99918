package manifests

import (
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"oarlock.dev/sdk/contract"
)

// kustomize puts the operator's real namespace in its place.
const placeholderNamespace = "system"

var (
	everyVerb = []contract.Verb{
		contract.VerbGet, contract.VerbList, contract.VerbWatch, contract.VerbCreate,
		contract.VerbUpdate, contract.VerbPatch, contract.VerbDelete,
	}
	verbsOfAPart = []contract.Verb{contract.VerbGet, contract.VerbUpdate, contract.VerbPatch}
	// What the host does with each subresource that it knows.
	verbsOfSubresource = map[string][]contract.Verb{
		"status":     verbsOfAPart,
		"scale":      verbsOfAPart,
		"resize":     verbsOfAPart,
		"approval":   verbsOfAPart,
		"finalizers": {contract.VerbUpdate},
		"eviction":   {contract.VerbCreate},
		"token":      {contract.VerbCreate},
	}
)

// Context is what a role does not say.
type Context struct {
	// Namespace is that of a Role which leaves it to kustomize.
	Namespace string
	// Owners are the kinds that the plugin reconciles.
	Owners []schema.GroupResource
	// Known are the kinds that a wildcard can stand for.
	Known []schema.GroupResource
}

// Needs gives the rules that let a plugin do what the project's roles allow. Each remark names a
// part of a role that no rule can stand for.
func (p *Project) Needs(context Context) (rules []contract.KubeRule, remarks []string, err error) {
	translation := translation{signers: p.signers(), known: context.Known}
	for _, role := range p.Roles {
		namespaces, err := namespacesOf(role, context.Namespace)
		if err != nil {
			return nil, nil, err
		}
		for _, rule := range role.Rules {
			translation.add(rule, namespaces)
		}
	}
	// Most clusters let anyone set blockOwnerDeletion, so many roles lack what the others ask for.
	for _, owner := range context.Owners {
		translation.keep(contract.KubeRule{
			APIGroups: []string{owner.Group},
			Resources: []string{owner.Resource + "/finalizers"},
			Verbs:     []contract.Verb{contract.VerbUpdate},
		})
	}
	// Kubernetes lets every account discover every kind.
	translation.keep(contract.KubeRule{
		APIGroups: []string{"*"},
		Resources: []string{"*"},
		Verbs:     []contract.Verb{contract.VerbDiscover},
		Optional:  true,
	})
	return translation.rules, translation.remarks, nil
}

func namespacesOf(role rbacv1.Role, ofOperator string) ([]string, error) {
	switch {
	case role.Kind != "Role":
		return nil, nil
	case role.Namespace != "" && role.Namespace != placeholderNamespace:
		return []string{role.Namespace}, nil
	case ofOperator != "":
		return []string{ofOperator}, nil
	default:
		return nil, fmt.Errorf("the Role %s is for the operator's own namespace: name that in Options.RoleNamespace", role.Name)
	}
}

// Allows is whether a role has this verb for every object of a kind. The verb "" is any.
func (p *Project) Allows(group, plural, verb string) bool {
	allows := func(rule rbacv1.PolicyRule) bool {
		isForKind := covers(rule.APIGroups, group) && covers(rule.Resources, plural)
		return isForKind && (verb == "" || covers(rule.Verbs, verb) && len(rule.ResourceNames) == 0)
	}
	return slices.ContainsFunc(p.Roles, func(role rbacv1.Role) bool {
		return slices.ContainsFunc(role.Rules, allows)
	})
}

// Names is whether a role spells out this resource.
func (p *Project) Names(group, plural string) bool {
	names := func(rule rbacv1.PolicyRule) bool {
		return slices.Contains(rule.APIGroups, group) && slices.Contains(rule.Resources, plural)
	}
	return slices.ContainsFunc(p.Roles, func(role rbacv1.Role) bool {
		return slices.ContainsFunc(role.Rules, names)
	})
}

func (p *Project) signers() []string {
	var signers []string
	for _, role := range p.Roles {
		for _, rule := range role.Rules {
			if slices.Contains(rule.Resources, "signers") {
				signers = append(signers, rule.ResourceNames...)
			}
		}
	}
	return signers
}

func covers(listed []string, wanted string) bool {
	return slices.Contains(listed, wanted) || slices.Contains(listed, "*")
}

type translation struct {
	signers []string
	known   []schema.GroupResource
	rules   []contract.KubeRule
	remarks []string
}

func (t *translation) add(rule rbacv1.PolicyRule, namespaces []string) {
	for _, resource := range rule.Resources {
		if resource == "signers" {
			continue
		}
		need := contract.KubeRule{
			APIGroups:  rule.APIGroups,
			Resources:  []string{resource},
			Verbs:      t.verbs(rule.Verbs, resource),
			Namespaces: namespaces,
			Names:      rule.ResourceNames,
		}
		switch subresource, isOfEveryKind := strings.CutPrefix(resource, "*/"); {
		case isOfEveryKind:
			t.addOfEveryKind(need, subresource)
		case strings.Contains(resource, "/"):
			t.addSubresource(need)
		default:
			t.addResource(need)
		}
		if resource == "*" {
			t.addOfEveryKind(need, "status")
			t.addOfEveryKind(need, "scale")
		}
	}
}

// addOfEveryKind spells a wildcard out, since the host's includes no subresource.
func (t *translation) addOfEveryKind(need contract.KubeRule, subresource string) {
	for _, kind := range t.known {
		// Writing a request's status is signing it, which takes signers.
		if covers(need.APIGroups, kind.Group) && kind.Resource != "certificatesigningrequests" {
			ofKind := need
			ofKind.APIGroups = []string{kind.Group}
			ofKind.Resources = []string{kind.Resource + "/" + subresource}
			t.addSubresource(ofKind)
		}
	}
}

func (t *translation) verbs(ofRole []string, resource string) []contract.Verb {
	var wanted []contract.Verb
	for _, verb := range ofRole {
		switch {
		case verb == "*":
			wanted = append(wanted, everyVerb...)
		case verb == "deletecollection":
			// The SDK deletes one object after the other.
			wanted = append(wanted, contract.VerbList, contract.VerbDelete)
		case slices.Contains(everyVerb, contract.Verb(verb)):
			wanted = append(wanted, contract.Verb(verb))
		default:
			t.remark("the verb %s on %s is no need of a plugin: if the operator depends on it, give it to the host's account", verb, resource)
		}
	}
	// A get from controller-runtime's cache takes only these two.
	if slices.Contains(wanted, contract.VerbList) && slices.Contains(wanted, contract.VerbWatch) {
		wanted = append(wanted, contract.VerbGet)
	}
	return only(everyVerb, wanted)
}

func (t *translation) addResource(need contract.KubeRule) {
	resource := need.Resources[0]
	isCore := covers(need.APIGroups, "")
	if resource == "events" && slices.Contains(need.Verbs, contract.VerbCreate) {
		// Both recorders write the host's kind of Event.
		t.keep(contract.KubeRule{
			APIGroups:  []string{"events.k8s.io"},
			Resources:  []string{"events"},
			Verbs:      []contract.Verb{contract.VerbCreate},
			Namespaces: need.Namespaces,
		})
	}
	if isCore && covers(need.Resources, "secrets") {
		t.keep(contract.KubeRule{
			APIGroups:  []string{""},
			Resources:  []string{"secrets"},
			Verbs:      only([]contract.Verb{contract.VerbGet, contract.VerbList}, need.Verbs),
			Namespaces: need.Namespaces,
			Names:      need.Names,
			Reveal:     true,
			Optional:   true,
		})
	}
	if resource != "events" && changesObjects(need) {
		need.Verbs = append(need.Verbs, contract.VerbFinalize)
		need.Finalizers = []string{"*"}
	}
	t.keep(need)
}

func (t *translation) addSubresource(need contract.KubeRule) {
	resource := need.Resources[0]
	plural, subresource, _ := strings.Cut(resource, "/")
	possible, isKnown := verbsOfSubresource[subresource]
	if !isKnown {
		t.remark("a plugin cannot use %s, so a call that does will fail", resource)
		return
	}
	need.Verbs = only(possible, need.Verbs)
	if plural == "certificatesigningrequests" && subresource != "finalizers" && changesObjects(need) {
		if subresource == "approval" && len(t.signers) == 0 {
			t.remark("%s is left out, since no role names the signers that it may approve", resource)
			return
		}
		need.Signers = t.signers
	}
	t.keep(need)
}

// keep joins a rule to one that differs only in its resources, so that there are few to read.
func (t *translation) keep(need contract.KubeRule) {
	if len(need.Verbs) == 0 {
		return
	}
	for place := range t.rules {
		if other := &t.rules[place]; besideResources(*other) == besideResources(need) {
			if !slices.Contains(other.Resources, need.Resources[0]) {
				other.Resources = append(other.Resources, need.Resources[0])
			}
			return
		}
	}
	t.rules = append(t.rules, need)
}

func (t *translation) remark(format string, arguments ...any) {
	if remark := fmt.Sprintf(format, arguments...); !slices.Contains(t.remarks, remark) {
		t.remarks = append(t.remarks, remark)
	}
}

func besideResources(rule contract.KubeRule) string {
	rule.Resources = nil
	return fmt.Sprintf("%#v", rule)
}

func changesObjects(rule contract.KubeRule) bool {
	return slices.Contains(rule.Verbs, contract.VerbUpdate) || slices.Contains(rule.Verbs, contract.VerbPatch)
}

// only gives those of the possible verbs that are wanted, in order.
func only(possible, wanted []contract.Verb) []contract.Verb {
	return slices.DeleteFunc(slices.Clone(possible), func(verb contract.Verb) bool {
		return !slices.Contains(wanted, verb)
	})
}
