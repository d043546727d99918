package webhooks

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/manifests"
	"oarlock.dev/sdk/internal/names"
)

const wayToSkip = "or list the path in Options.SkipWebhooks"

var everyOperation = []contract.AdmissionOperation{
	contract.AdmissionOperationCreate, contract.AdmissionOperationUpdate,
	contract.AdmissionOperationDelete, contract.AdmissionOperationConnect,
}

// Admission has a plugin's hooks, and the needs that carry their policies.
type Admission struct {
	Hooks []contract.AdmissionHook
	Needs []contract.AdmissionRule
}

// DescribeAdmission pairs the manifests' webhooks with the handlers. Neither may lack the other,
// unless its path is to be skipped.
func (s *Server) DescribeAdmission(project *manifests.Project, skipped []string) (Admission, error) {
	var described Admission
	labels := names.Labels{}
	paired := slices.Concat(skipped, []string{conversionPath})
	for _, configuration := range project.Webhooks {
		for _, webhook := range configuration.Webhooks {
			var path string
			if service := webhook.ClientConfig.Service; service != nil {
				path = ptr.Deref(service.Path, "/")
			}
			if slices.Contains(skipped, path) {
				continue
			}
			if err := s.check(webhook, path); err != nil {
				return described, fmt.Errorf("the webhook %s at %q %w, %s", webhook.Name, path, err, wayToSkip)
			}
			paired = append(paired, path)
			for _, rule := range webhook.Rules {
				hook := contract.AdmissionHook{
					Name:     labels.Take(webhook.Name),
					Mutating: configuration.Kind == "MutatingWebhookConfiguration",
				}
				if err := described.add(hook, webhook, rule); err != nil {
					return described, fmt.Errorf("the webhook %s: %w", webhook.Name, err)
				}
				s.pathOfHook[hook.Name] = path
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(s.handlers)) {
		if !slices.Contains(paired, path) {
			return described, fmt.Errorf("the handler at %q is in no webhook manifest, so nothing would call it: "+
				"run `make manifests`, name the file as go.webhooks in oarlock.yaml, %s", path, wayToSkip)
		}
	}
	return described, nil
}

func (s *Server) check(webhook admissionv1.MutatingWebhook, path string) error {
	byNamespace := ptr.Deref(webhook.NamespaceSelector, metav1.LabelSelector{})
	isAboutSecrets := slices.ContainsFunc(webhook.Rules, func(rule admissionv1.RuleWithOperations) bool {
		return slices.Contains(rule.APIGroups, "") && slices.Contains(rule.Resources, "secrets")
	})
	switch {
	case s.handlers[path] == nil:
		return errors.New("has no handler: register one in the set-up")
	case len(byNamespace.MatchLabels)+len(byNamespace.MatchExpressions) > 0:
		return errors.New("has a namespaceSelector: move that to the Plugin's spec.namespaceSelector")
	case len(webhook.MatchConditions) > 0:
		return errors.New("has matchConditions, which a plugin's hook cannot: test for them in the handler")
	case ptr.Deref(webhook.ReinvocationPolicy, "") == admissionv1.IfNeededReinvocationPolicy:
		return errors.New("has a reinvocationPolicy, and a plugin's hook is called once: remove that")
	case isAboutSecrets:
		return errors.New("is about Secrets, whose values a plugin's hook never sees: remove it")
	}
	return nil
}

func (a *Admission) add(hook contract.AdmissionHook, webhook admissionv1.MutatingWebhook, rule admissionv1.RuleWithOperations) error {
	if webhook.ObjectSelector != nil {
		selector, err := metav1.LabelSelectorAsSelector(webhook.ObjectSelector)
		if err != nil {
			return err
		}
		hook.LabelSelector = selector.String()
	}
	for _, operation := range everyOperation {
		named := admissionv1.OperationType(strings.ToUpper(string(operation)))
		if slices.Contains(rule.Operations, named) || slices.Contains(rule.Operations, admissionv1.OperationAll) {
			hook.Operations = append(hook.Operations, operation)
		}
	}
	for _, group := range rule.APIGroups {
		for _, version := range rule.APIVersions {
			apiVersion := schema.GroupVersion{Group: group, Version: version}.String()
			for _, plural := range rule.Resources {
				hook.Resources = append(hook.Resources, contract.HookResource{APIVersion: apiVersion, Plural: plural})
			}
		}
	}
	need := contract.AdmissionRule{
		APIGroups:     rule.APIGroups,
		Resources:     rule.Resources,
		Operations:    hook.Operations,
		Mutating:      hook.Mutating,
		FailurePolicy: contract.FailurePolicy(ptr.Deref(webhook.FailurePolicy, admissionv1.Fail)),
	}
	if webhook.TimeoutSeconds != nil {
		need.TimeoutSeconds = ptr.To(uint32(*webhook.TimeoutSeconds))
	}
	a.Hooks = append(a.Hooks, hook)
	if !slices.ContainsFunc(a.Needs, func(other contract.AdmissionRule) bool { return reflect.DeepEqual(other, need) }) {
		a.Needs = append(a.Needs, need)
	}
	return nil
}
