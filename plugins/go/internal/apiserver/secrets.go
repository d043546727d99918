package apiserver

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/host"
)

// The host leaves out of a Secret the values that a plugin may not see, and lists their names. Go
// code would take such a value for an empty one, and might then overwrite it. So no Secret reaches
// the code with a value missing.

const wayToReveal = "grant `reveal: true` with get and list on secrets, or read only metadata. " +
	"Handlers, predicates and webhooks never see values"

type secret struct {
	corev1.Secret
	HiddenKeys        []string `json:"hiddenKeys,omitempty"`
	HiddenAnnotations []string `json:"hiddenAnnotations,omitempty"`
}

func isOfSecrets(collection host.Collection) bool {
	return collection.Plural == "secrets" && collection.APIVersion == "v1"
}

// hidden names what the Secret lacks.
func (s *secret) hidden(metadataOnly bool) string {
	var parts []string
	if len(s.HiddenKeys) > 0 && !metadataOnly {
		parts = append(parts, "the keys "+strings.Join(s.HiddenKeys, ", "))
	}
	if len(s.HiddenAnnotations) > 0 {
		parts = append(parts, "the annotations "+strings.Join(s.HiddenAnnotations, ", "))
	}
	return strings.Join(parts, " and ")
}

func (s *secret) refusal(format string, metadataOnly bool) error {
	refusal := apierrors.NewForbidden(corev1.Resource("secrets"), s.Name, nil)
	refusal.ErrStatus.Message = fmt.Sprintf(format+": "+wayToReveal, s.Namespace+"/"+s.Name, s.hidden(metadataOnly))
	return refusal
}

// RequireValues refuses a Secret of which the host hides a value. Any other object passes.
func RequireValues(collection host.Collection, object []byte, metadataOnly bool) error {
	if !isOfSecrets(collection) {
		return nil
	}
	var read secret
	if err := json.Unmarshal(object, &read); err != nil {
		return err
	}
	if read.hidden(metadataOnly) == "" {
		return nil
	}
	return noteRefusal(read.refusal("the Secret %s has values that are hidden from this plugin, in %s", metadataOnly))
}

// withValues completes the reply to a write, which a client copies over the object that it sent.
func withValues(request *request, reply []byte) ([]byte, error) {
	var written secret
	if err := json.Unmarshal(reply, &written); err != nil {
		return nil, err
	}
	var sent corev1.Secret
	// A JSON Patch is no Secret, and supplies nothing.
	_ = json.Unmarshal(request.body, &sent)
	written.fillFrom(&sent)

	if written.hidden(request.metadataOnly) != "" {
		options := contract.GetOptions{Live: true, MetadataOnly: request.metadataOnly}
		var stored corev1.Secret
		if object, err := request.Get(written.Name, encode(options)); err == nil && json.Unmarshal(object, &stored) == nil {
			written.fillFrom(&stored)
		}
	}
	if written.hidden(request.metadataOnly) != "" {
		return nil, written.refusal("the Secret %s was written, but the reply has values that are hidden from this plugin, in %s", request.metadataOnly)
	}
	return json.Marshal(written.Secret)
}

func (s *secret) fillFrom(other *corev1.Secret) {
	s.HiddenKeys = slices.DeleteFunc(s.HiddenKeys, func(key string) bool {
		value, isKnown := other.Data[key]
		if text, isText := other.StringData[key]; isText {
			value = []byte(text)
			isKnown = true
		}
		if isKnown {
			s.setValue(key, value)
		}
		return isKnown
	})
	s.HiddenAnnotations = slices.DeleteFunc(s.HiddenAnnotations, func(name string) bool {
		value, isKnown := other.Annotations[name]
		if isKnown {
			metav1.SetMetaDataAnnotation(&s.ObjectMeta, name, value)
		}
		return isKnown
	})
}

func (s *secret) setValue(key string, value []byte) {
	if s.Data == nil {
		s.Data = map[string][]byte{}
	}
	s.Data[key] = value
}

// WithStandIns is for a Secret in a watch's event. Each hidden value becomes a text that says so,
// and that differs in each version. So a predicate that compares values lets every change pass.
func WithStandIns(collection host.Collection, object []byte) ([]byte, error) {
	if !isOfSecrets(collection) {
		return object, nil
	}
	var watched secret
	if err := json.Unmarshal(object, &watched); err != nil {
		return nil, err
	}
	standIn := "hidden by Oarlock, in version " + watched.ResourceVersion
	for _, key := range watched.HiddenKeys {
		watched.setValue(key, []byte(standIn))
	}
	for _, name := range watched.HiddenAnnotations {
		metav1.SetMetaDataAnnotation(&watched.ObjectMeta, name, standIn)
	}
	return json.Marshal(watched.Secret)
}
