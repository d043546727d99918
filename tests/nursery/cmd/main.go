// The nursery as a process. It listens only on loopback.
package main

import (
	"flag"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	ctrl "sigs.k8s.io/controller-runtime"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"example.com/nursery/internal/nursery"
)

func main() {
	if err := run(); err != nil {
		slog.Error("Cannot run", "error", err)
		os.Exit(1)
	}
}

func run() error {
	hooks := webhook.Options{Host: "127.0.0.1"}
	flag.IntVar(&hooks.Port, "webhook-port", 9443, "Where the webhooks are served")
	flag.StringVar(&hooks.CertDir, "cert-dir", "", "The folder with tls.crt and tls.key")
	metricsAddress := flag.String("metrics-bind-address", "0", "Where metrics are served, or 0 for nowhere")
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil)))

	config := ctrl.GetConfigOrDie()
	config.QPS = -1
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:        nursery.Scheme(),
		Metrics:       metrics.Options{BindAddress: *metricsAddress},
		WebhookServer: webhook.NewServer(hooks),
	})
	if err != nil {
		return err
	}
	if err := nursery.Setup(mgr); err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}
