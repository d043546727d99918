// Package logging sends what logr, klog, slog and log are given to the host's log.
package logging

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"oarlock.dev/sdk/internal/host"
	"oarlock.dev/sdk/internal/instance"
)

// Above this, client-go logs requests with their bodies, and so with Secrets' values.
const mostVerbose = 4

// Install gives the logger that it has made the default of each library.
func Install() logr.Logger {
	logger := logr.New(sink{})
	log.SetLogger(logger)
	klog.SetLogger(logger)
	slog.SetDefault(slog.New(logr.ToSlogHandler(logger)))
	return logger
}

type sink struct {
	name   string
	values []any
}

func (sink) Init(logr.RuntimeInfo) {}

func (sink) Enabled(verbosity int) bool {
	return verbosity <= mostVerbose
}

func (s sink) Info(verbosity int, message string, values ...any) {
	level := host.Info
	if verbosity > 0 {
		level = host.Debug
	}
	instance.Log(level, s.line(message, values))
}

func (s sink) Error(err error, message string, values ...any) {
	if err != nil {
		values = append([]any{"error", err}, values...)
	}
	instance.Log(host.Error, s.line(message, values))
}

func (s sink) WithValues(values ...any) logr.LogSink {
	s.values = append(s.values[:len(s.values):len(s.values)], values...)
	return s
}

func (s sink) WithName(name string) logr.LogSink {
	s.name = strings.TrimPrefix(s.name+"."+name, ".")
	return s
}

func (s sink) line(message string, values []any) string {
	var line strings.Builder
	if s.name != "" {
		line.WriteString(s.name + ": ")
	}
	line.WriteString(strings.TrimSuffix(message, "\n"))
	for _, pairs := range [][]any{values, s.values} {
		for place := 0; place+1 < len(pairs); place += 2 {
			fmt.Fprintf(&line, " %v=%s", pairs[place], show(pairs[place+1]))
		}
	}
	return line.String()
}

func show(value any) string {
	text := textOf(value)
	if text == "" || strings.ContainsAny(text, " =\"\n") {
		return strconv.Quote(text)
	}
	return text
}

// textOf hides what controller-runtime's own logger does: all of a Kubernetes object but its name,
// and what a type keeps out of its form for logs or for JSON.
func textOf(value any) string {
	if reflected := reflect.ValueOf(value); reflected.Kind() == reflect.Pointer && reflected.IsNil() {
		return "null"
	}
	switch special := value.(type) {
	case klog.ObjectRef:
		return special.String()
	case logr.Marshaler:
		value = special.MarshalLog()
	case slog.LogValuer:
		return slog.AnyValue(special).Resolve().String()
	}
	switch special := value.(type) {
	case string:
		return special
	case metav1.Object:
		return klog.KObj(special).String()
	case error, fmt.Stringer:
		return fmt.Sprint(special)
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return fmt.Sprintf("%T", value)
	}
	return string(encoded)
}
