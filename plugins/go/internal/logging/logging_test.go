package logging

import (
	"log/slog"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type token string

func (token) LogValue() slog.Value { return slog.StringValue("redacted") }

func TestALineHidesWhatTheUsualLoggerDoes(t *testing.T) {
	login := struct {
		Port     int
		Password string `json:"-"`
		key      string
	}{1, "sesame", "sesame"}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "b"},
		StringData: map[string]string{"word": "sesame"},
	}
	values := []any{"login", login, "token", token("sesame"), "secret", secret, "none", (*corev1.Pod)(nil)}
	line := sink{name: "boats"}.line("Connecting", values)
	if line != `boats: Connecting login="{\"Port\":1}" token=redacted secret=a/b none=null` {
		t.Error(line)
	}
}
