// Package logging sends what logr, klog, slog and log are given to the host's log.
package logging

import (
	"fmt"
	"log/slog"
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

// show gives only the name of a Kubernetes object, which may be a Secret.
func show(value any) string {
	switch special := value.(type) {
	case metav1.Object:
		value = klog.KObj(special)
	case fmt.Stringer, error:
	case logr.Marshaler:
		value = special.MarshalLog()
	}
	text := fmt.Sprintf("%+v", value)
	if text == "" || strings.ContainsAny(text, " =\"\n") {
		return strconv.Quote(text)
	}
	return text
}
