//go:build !controller_runtime_before_23

package controller

import (
	corev1 "k8s.io/api/core/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (c *calls) useNewerMethods() {
	shears := applycorev1.ConfigMap("shears", c.namespace).WithData(map[string]string{"blades": "2"})
	err := c.Apply(c.ctx, shears, client.FieldOwner("nursery"))
	c.note("apply", err, shears.UID != nil)
	c.manager.GetEventRecorder("chores").Eventf(c.tool("spade"), nil, corev1.EventTypeNormal, "Oiled", "Oil", "With %d drops", 3)
}
