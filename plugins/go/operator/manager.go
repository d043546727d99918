package operator

import (
	"context"
	"errors"
	"net/http"
	goruntime "runtime"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"oarlock.dev/sdk/internal/apiserver"
	"oarlock.dev/sdk/internal/controllers"
	"oarlock.dev/sdk/internal/hostcache"
	"oarlock.dev/sdk/internal/instance"
	"oarlock.dev/sdk/internal/kinds"
	"oarlock.dev/sdk/internal/logging"
	"oarlock.dev/sdk/internal/manifests"
	"oarlock.dev/sdk/internal/webhooks"
)

// manager is the part of a ctrl.Manager that every version has. It starts nothing, and only notes
// what the set-up adds.
type manager struct {
	options    Options
	logger     logr.Logger
	mapper     *kinds.Mapper
	config     *rest.Config
	httpClient *http.Client
	cache      *hostcache.Cache
	client     client.Client
	apiReader  client.Client
	webhooks   *webhooks.Server

	controllers []*controllers.Controller
	timers      []*timer
	// What Add has refused. A set-up that drops the error still fails.
	refusals []error
}

func newManager(options Options, project *manifests.Project) (*manager, error) {
	m := &manager{
		options:  options,
		logger:   logging.Install(),
		mapper:   kinds.NewMapper(options.Scheme, project),
		webhooks: webhooks.NewServer(),
	}
	m.config = apiserver.Config(m.mapper)
	m.httpClient = &http.Client{Transport: m.config.Transport}

	var err error
	if m.cache, err = hostcache.New(options.Scheme, m.mapper, options.Cache); err != nil {
		return nil, err
	}
	live := client.Options{Scheme: options.Scheme, Mapper: m.mapper, HTTPClient: m.httpClient}
	if m.apiReader, err = client.New(m.config, live); err != nil {
		return nil, err
	}

	// Its other options are for a cache that can lag behind the client's own writes.
	reads := ptr.Deref(options.Client.Cache, client.CacheOptions{})
	cached := options.Client
	cached.Scheme = live.Scheme
	cached.Mapper = live.Mapper
	cached.HTTPClient = live.HTTPClient
	cached.Cache = &client.CacheOptions{Reader: m.cache, DisableFor: reads.DisableFor, Unstructured: reads.Unstructured}
	m.client, err = client.New(m.config, cached)
	return m, err
}

func (m *manager) Add(runnable ctrlmanager.Runnable) error {
	if !instance.IsBuilding() {
		return errors.New("a plugin's controllers are fixed when it is built: add this one in the set-up")
	}
	if added, isTimer := runnable.(*timer); isTimer {
		m.timers = append(m.timers, added)
		return nil
	}
	adopted, err := controllers.Adopt(runnable)
	if err != nil {
		m.refusals = append(m.refusals, err)
		return err
	}
	m.controllers = append(m.controllers, adopted)
	return nil
}

// GetRESTMapper also tells which watches come from Owns, whose handler is opaque. The builder asks
// for the mapper only to make that handler. If this misses one, it is treated like any other handler.
func (m *manager) GetRESTMapper() meta.RESTMapper {
	caller, _, _, _ := goruntime.Caller(1)
	name := goruntime.FuncForPC(caller).Name()
	if strings.HasPrefix(name, "sigs.k8s.io/controller-runtime/pkg/builder.") && strings.HasSuffix(name, ".doWatch") {
		m.controllers[len(m.controllers)-1].ExpectOwns()
	}
	return m.mapper
}

func (m *manager) Start(context.Context) error {
	return errors.New("the host runs a plugin's controllers: return from the set-up without starting the manager")
}

// Elected is closed, since the host calls a reconciler only while it has the Lease.
func (m *manager) Elected() <-chan struct{} {
	elected := make(chan struct{})
	close(elected)
	return elected
}

func (m *manager) GetEventRecorderFor(string) record.EventRecorder {
	return coreRecorder{recorder{m.options.Scheme}}
}

func (m *manager) GetAPIReader() client.Reader             { return m.apiReader }
func (m *manager) GetCache() cache.Cache                   { return m.cache }
func (m *manager) GetClient() client.Client                { return m.client }
func (m *manager) GetConfig() *rest.Config                 { return m.config }
func (m *manager) GetControllerOptions() config.Controller { return m.options.Controller }
func (m *manager) GetFieldIndexer() client.FieldIndexer    { return m.cache }
func (m *manager) GetHTTPClient() *http.Client             { return m.httpClient }
func (m *manager) GetLogger() logr.Logger                  { return m.logger }
func (m *manager) GetScheme() *runtime.Scheme              { return m.options.Scheme }
func (m *manager) GetWebhookServer() webhook.Server        { return m.webhooks }

// The host has probes of its own.

func (m *manager) AddHealthzCheck(string, healthz.Checker) error { return nil }
func (m *manager) AddReadyzCheck(string, healthz.Checker) error  { return nil }

func (m *manager) AddMetricsServerExtraHandler(path string, _ http.Handler) error {
	return errors.New("a plugin serves no HTTP: leave out the handler at " + path)
}
