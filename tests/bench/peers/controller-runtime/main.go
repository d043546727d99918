// The benchmark's controllers and hooks, as a controller-runtime program.
package main

import (
	"flag"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

var (
	publish        = flag.String("publish", "", "keep a ConfigMap of this name in every namespace")
	resyncMillis   = flag.Int("resync-ms", 0, "apply it in every reconcile, and make a resync this often")
	copies         = flag.Int("copies", 1, "how many publishers share this process")
	audit          = flag.String("audit", "", "mark the Pods of this namespace that run an unpinned image")
	webhookPort    = flag.Int("webhook-port", 0, "default and require the labels of ConfigMaps, on this port")
	certificates   = flag.String("certificates", "", "the folder that has the hooks' tls.crt and tls.key")
	metricsAddress = flag.String("metrics-bind-address", "0", "where /metrics is served")
	leaderElect    = flag.Bool("leader-elect", false, "reconcile only while holding the Lease")
)

func main() {
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil)))
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// resyncPeriod is nil for the default.
func resyncPeriod() *time.Duration {
	if *resyncMillis == 0 {
		return nil
	}
	period := time.Duration(*resyncMillis) * time.Millisecond
	return &period
}

func run() error {
	rest, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	rest.QPS = -1
	manager, err := ctrl.NewManager(rest, ctrl.Options{
		Cache: cache.Options{
			SyncPeriod:       resyncPeriod(),
			DefaultTransform: cache.TransformStripManagedFields(),
			ByObject: map[client.Object]cache.ByObject{
				&corev1.ConfigMap{}: {Field: fields.OneTermEqualSelector("metadata.name", *publish)},
				&corev1.Pod{}:       {Namespaces: map[string]cache.Config{*audit: {}}},
			},
		},
		Controller:                    config.Controller{MaxConcurrentReconciles: 4},
		Metrics:                       metrics.Options{BindAddress: *metricsAddress},
		WebhookServer:                 webhookServer(*webhookPort, *certificates),
		LeaderElection:                *leaderElect,
		LeaderElectionID:              *publish,
		LeaderElectionNamespace:       "default",
		LeaderElectionReleaseOnCancel: true,
	})
	if err != nil {
		return err
	}
	switch {
	case *publish != "":
		for index := 0; index < *copies && err == nil; index++ {
			err = addPublisher(manager, *publish, index)
		}
	case *webhookPort != 0:
		err = addLabeller(manager)
	default:
		err = addAuditor(manager)
	}
	if err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}
