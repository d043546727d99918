package controller

import (
	"context"
	cryptorand "crypto/rand"
	"fmt"
	"math/rand"
	randv2 "math/rand/v2"
	"runtime"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

const choreLabel = "nursery.example.com/chore"

var ownGenerator = rand.New(rand.NewSource(time.Now().UnixNano()))

// ChoreReconciler does the chore that a ConfigMap's label names, once, and reports in NAME-report.
// It has no For, so its keys come only from a handler.
type ChoreReconciler struct {
	client.Client
	manager    ctrl.Manager
	controller controller.Controller
}

type report = map[string]string

// SetupWithManager adds the controller.
func (r *ChoreReconciler) SetupWithManager(mgr ctrl.Manager) (err error) {
	ifChore := func(_ context.Context, object client.Object) []ctrl.Request {
		if object.GetLabels()[choreLabel] == "" {
			return nil
		}
		return []ctrl.Request{{NamespacedName: client.ObjectKeyFromObject(object)}}
	}
	r.manager = mgr
	r.controller, err = ctrl.NewControllerManagedBy(mgr).
		Named("chore").
		Watches(&corev1.ConfigMap{}, handler.EnqueueRequestsFromMapFunc(ifChore), builder.OnlyMetadata).
		Build(r)
	return err
}

// Reconcile implements reconcile.Reconciler.
func (r *ChoreReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	chore := &corev1.ConfigMap{}
	if err := r.manager.GetAPIReader().Get(ctx, request.NamespacedName, chore); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	done := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: chore.Namespace, Name: chore.Name + "-report"}}
	if err := r.manager.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(done), done); !apierrors.IsNotFound(err) {
		return ctrl.Result{}, err
	}

	switch name := chore.Labels[choreLabel]; name {
	case "calls":
		done.Data = makeCalls(ctx, r.manager, chore.Namespace)
	case "secret":
		done.Data = r.useSecret(ctx, chore.Namespace)
	case "random":
		done.Data = draw()
	case "goroutine":
		done.Data = report{"slept": <-afterNap()}
		// Nobody waits for this one, as nobody does for an Event broadcaster.
		go func() {
			note := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: chore.Namespace, Name: "unawaited"}}
			_ = r.Create(ctx, note)
		}()
	case "again", "later":
		if time.Since(chore.CreationTimestamp.Time) < 2*time.Second {
			return requeues[name], nil
		}
	case "protobuf":
		config := rest.CopyConfig(r.manager.GetConfig())
		config.ContentType = "application/vnd.kubernetes.protobuf"
		_, err := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps(done.Namespace).Create(ctx, done, metav1.CreateOptions{})
		return ctrl.Result{}, err
	case "late-watch":
		late := source.Kind[client.Object](r.manager.GetCache(), &corev1.Service{}, &handler.EnqueueRequestForObject{})
		return ctrl.Result{}, r.controller.Watch(late)
	default:
		// It panics, since the map is nil.
		done.Data["chore"] = name
	}
	return ctrl.Result{}, r.Create(ctx, done)
}

var requeues = map[string]ctrl.Result{
	"again": {Requeue: true},
	"later": {RequeueAfter: 500 * time.Millisecond},
}

// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;create

func (r *ChoreReconciler) useSecret(ctx context.Context, namespace string) report {
	given := &corev1.Secret{}
	read := r.manager.GetAPIReader().Get(ctx, client.ObjectKey{Namespace: namespace, Name: "given"}, given)
	listed := r.manager.GetAPIReader().List(ctx, &corev1.SecretList{}, client.InNamespace(namespace))
	made := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "made-"},
		StringData: map[string]string{"word": "own"},
	}
	written := r.Create(ctx, made)
	return report{
		"read":    fmt.Sprintf("%q %v", given.Data["word"], read),
		"listed":  fmt.Sprint(listed),
		"written": fmt.Sprintf("%q %v", made.Data["word"], written),
	}
}

func draw() report {
	return report{
		"math":         fmt.Sprint(rand.Int63()),
		"math-v2":      fmt.Sprint(randv2.Int64()),
		"own":          fmt.Sprint(ownGenerator.Int63()),
		"apimachinery": utilrand.String(16),
		"uuid":         string(uuid.NewUUID()),
		"crypto":       cryptorand.Text(),
	}
}

// afterNap has a timer, a goroutine and a garbage collection.
func afterNap() <-chan string {
	awake := make(chan string)
	go func() {
		began := time.Now()
		time.Sleep(20 * time.Millisecond)
		runtime.GC()
		awake <- fmt.Sprint(time.Since(began) >= 20*time.Millisecond)
	}()
	return awake
}
