package operator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/apiserver"
	"oarlock.dev/sdk/internal/controllers"
	"oarlock.dev/sdk/internal/instance"
)

// running is set before the snapshot is taken.
var running *plugin

// plugin answers the host's calls. Its maps go by the names in its description.
type plugin struct {
	manager     *manager
	description []byte
	controllers map[string]*controllers.Controller
	timers      map[string]*timer
}

func (p *plugin) configure(config []byte) error {
	settings := p.manager.options.Config
	if settings == nil {
		if string(config) != "{}" {
			return errors.New("it takes no settings: leave spec.config out, or set Options.Config")
		}
		return nil
	}
	return instance.DecodeConfig(config, settings)
}

func (p *plugin) describe(config json.RawMessage) ([]byte, error) {
	if err := p.configure(config); err != nil {
		return nil, err
	}
	if checked, hasCheck := p.manager.options.Config.(interface{ Validate() error }); hasCheck {
		return p.description, checked.Validate()
	}
	return p.description, nil
}

func (p *plugin) reconcile(request contract.Request) (contract.Outcome, error) {
	if err := p.configure(request.Config); err != nil {
		return contract.Outcome{}, err
	}
	if request.Timer != "" {
		ctx := log.IntoContext(context.Background(), p.manager.logger)
		return controllers.Outcome(reconcile.Result{}, p.timers[request.Timer].work(ctx)), nil
	}
	key := types.NamespacedName{Namespace: request.Namespace, Name: request.Name}
	outcome := p.controllers[request.Controller].Reconcile(reconcile.Request{NamespacedName: key})
	for _, controller := range p.manager.controllers {
		if err := controller.CheckLateSources(p.manager.options.Scheme); err != nil {
			return outcome, err
		}
	}
	return outcome, nil
}

func (p *plugin) handle(request contract.MapRequest) ([]contract.Key, error) {
	if err := p.configure(request.Config); err != nil {
		return nil, err
	}
	var place int
	if request.Watch != nil {
		place = int(*request.Watch)
	}
	apiserver.IsCacheOnly = true
	apiserver.TakeRefusal()
	keys, err := p.controllers[request.Controller].Handle(place, request)
	// The host then makes up for the event.
	if refusal := apiserver.TakeRefusal(); refusal != nil {
		return nil, fmt.Errorf("a handler or a predicate could not read what it needs: %w", refusal)
	}
	return keys, err
}

func (p *plugin) admit(request contract.AdmissionRequest) (contract.AdmissionReply, error) {
	if err := p.configure(request.Config); err != nil {
		return contract.AdmissionReply{}, err
	}
	apiserver.IsCacheOnly = true
	return p.manager.webhooks.Admit(request)
}

func (p *plugin) convert(request contract.ConversionRequest) ([]json.RawMessage, error) {
	if err := p.configure(request.Config); err != nil {
		return nil, err
	}
	return p.manager.webhooks.Convert(request)
}
