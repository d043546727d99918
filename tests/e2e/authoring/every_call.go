// A controller that calls every function of the Go SDK's capabilities, and checks what the host
// answers. It joins the main package of the controller that comes with a new renderer. The test adds
// the constants server, silentServer, endpoint and peer.
package main

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"reflect"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/etcd"
	"oarlock.dev/sdk/failure"
	"oarlock.dev/sdk/hosthttp"
	"oarlock.dev/sdk/metrics"
	"oarlock.dev/sdk/pki"
	"oarlock.dev/sdk/secrets"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// All are optional, so that the scenario's plugin.yaml still fits.
func init() {
	given := []string{"{namespace}/given"}
	core := func(resource string, verbs ...contract.Verb) contract.KubeRule {
		return contract.KubeRule{APIGroups: []string{""}, Resources: []string{resource}, Verbs: verbs, Optional: true}
	}
	needs.Kube = append(needs.Kube, core("secrets", "create", "patch"), core("serviceaccounts/token", "create"))
	needs.PKI = []contract.PKIRule{{
		Operations: []contract.PKIOperation{"generate", "self-sign", "issue"},
		Issuers:    given,
		Optional:   true,
	}}
	needs.Etcd = []contract.EtcdRule{{
		Endpoints: []string{endpoint},
		Operations: []contract.EtcdOperation{
			"member-list", "member-add", "member-promote", "member-remove", "status", "move-leader",
			"get", "range", "put", "delete", "compare-and-swap", "compact", "defragment", "alarm-disarm",
		},
		Optional: true,
	}}
	open := contract.HTTPRule{
		URLs:          []string{server + "/open"},
		Methods:       []string{"GET", "POST"},
		Secrets:       given,
		SecretsInBody: true,
		UnverifiedTLS: true,
		Reveal:        true,
		Optional:      true,
	}
	closed := contract.HTTPRule{
		URLs:          []string{server + "/closed", silentServer + "/"},
		Methods:       []string{"GET"},
		UnverifiedTLS: true,
		Optional:      true,
	}
	needs.HTTP = []contract.HTTPRule{open, closed}
	needs.Secrets = []contract.SecretsRule{{Operations: []contract.SecretsOperation{"sign"}, Reveal: true, Optional: true}}
}

func setupBoth(mgr ctrl.Manager) error {
	builder := ctrl.NewControllerManagedBy(mgr).Named("every-call").For(&corev1.ConfigMap{})
	return errors.Join(setup(mgr), builder.Complete(reconcile.Func(callEverything)))
}

func callEverything(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	if request.Name != "everything" {
		return ctrl.Result{}, nil
	}
	ca := must(secrets.ReadIdentity(request.Namespace, "given"))
	word := must(secrets.Read(request.Namespace, "given", "word"))
	useHandles(word)
	useSecrets(request.Namespace, word)
	usePKI(ca)
	useEtcd(ctx, ca)
	useHostHTTP(ctx, ca, word)
	useDefaultTransport()
	metrics.Count("go_calls", 2, metrics.Labels{"kind": "all", "note": "é"})
	metrics.Gauge("go_level", 1.5, nil)
	metrics.ObjectGauge("go_depth", 3, metrics.Labels{"kind": "all"})
	return ctrl.Result{}, reconcile.TerminalError(errors.New("every call worked"))
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func errorOf[T any](_ T, err error) error {
	return err
}

func equal[T any](got, expected T) {
	if !reflect.DeepEqual(got, expected) {
		panic(fmt.Sprintf("expected %v, got %v", expected, got))
	}
}

func fails(err error, reason failure.Reason) {
	if !failure.Is(err, reason) {
		panic(fmt.Sprintf("expected %s, got %v", reason, err))
	}
}

func says(err error, part string) {
	if err == nil || !strings.Contains(err.Error(), part) {
		panic(fmt.Sprintf("expected an error with %q, got %v", part, err))
	}
}

func handleOf(text string) secrets.Handle {
	return must(secrets.FromBytes([]byte(text)))
}

func textOf(handle secrets.Handle, err error) string {
	return string(must(must(handle, err).Reveal()))
}

func useHandles(word secrets.Handle) {
	equal(must(word.Length()), len("sesame"))
	fails(errorOf(word.Reveal()), failure.Denied)
	equal(textOf(secrets.FromBytes(nil)), "")

	document := handleOf("b: 1\na: aGk=")
	equal(must(document.Keys("", secrets.FieldOptions{YAML: true})), []string{"a", "b"})
	field := must(document.Field("/A", secrets.FieldOptions{YAML: true, IgnoreCase: true}))
	equal(textOf(field.Base64Decode()), "hi")
	part := secrets.Value(handleOf(" a/b\n")).Trimmed().Encoded(secrets.URL)
	equal(textOf(secrets.Join(secrets.Text("<"), secrets.Text(""), part)), "<a%2Fb")

	digest := must(handleOf("abc").Digest(secrets.SHA1))
	equal(textOf(digest.Encode(secrets.Hex)), "a9993e364706816aba3e25717850c26c9cd0d89d")
	mac := must(handleOf("Jefe").HMAC(secrets.SHA1, handleOf("what do ya want for nothing?")))
	equal(textOf(mac.Encode(secrets.Hex)), "effcdf6ae5eb2fa2d27416d5f184df9c259a7c79")
	key := must(pki.GenerateKey(pki.ECDSAP256))
	equal(len(textOf(key.Sign(secrets.ES256, handleOf("text")))), 64)
}

func useSecrets(namespace string, word secrets.Handle) {
	equal(must(secrets.Keys(namespace, "given")), []string{"tls.crt", "tls.key", "word"})
	fails(errorOf(secrets.Read(namespace, "absent", "word")), failure.NotFound)
	other := &secrets.Cluster{Kubeconfig: word, Context: "other", Timeout: time.Second}
	says(errorOf(other.Read(namespace, "given", "word")), "kubeconfig")

	whole := must(secrets.FingerprintOf(namespace, "given"))
	hasChanged, isKnown := must(secrets.FingerprintOf(namespace, "given", "word")).HasChangedSince(string(whole))
	equal([]bool{hasChanged, isKnown}, []bool{true, true})
	hasChanged, isKnown = whole.HasChangedSince("")
	equal([]bool{hasChanged, isKnown}, []bool{false, false})

	secret := func(name string) *corev1.Secret {
		return &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
			Data:       map[string][]byte{"own": []byte("text")},
		}
	}
	key := must(pki.GenerateKey(pki.ECDSAP256))
	data := secrets.Data{"first": key}
	check(secrets.Create(secret("stored"), data, secrets.WriteOptions{DryRun: true}))
	check(secrets.Create(secret("stored"), data, secrets.WriteOptions{}))
	fails(secrets.Create(secret("stored"), data, secrets.WriteOptions{}), failure.AlreadyExists)
	check(secrets.Patch(namespace, "stored", secrets.Data{"second": key}, secrets.WriteOptions{}))
	equal(must(secrets.Keys(namespace, "stored")), []string{"first", "own", "second"})
	check(secrets.Apply(secret("applied"), data, secrets.WriteOptions{Force: true}))
	equal(must(secrets.Keys(namespace, "applied")), []string{"first", "own"})

	token := must(secrets.RequestToken(namespace, "robot", secrets.TokenOptions{
		Audiences:  []string{"docks"},
		Expiration: 20 * time.Minute,
		BoundTo:    &contract.BoundObject{Kind: "Secret", Name: "given"},
	}))
	equal(time.Until(token.ExpiresAt).Round(10*time.Minute), 20*time.Minute)
	equal(must(token.Handle.Length()) > 100, true)
}

func usePKI(ca secrets.Identity) {
	key := must(pki.GenerateKey(pki.ECDSAP384))
	equal(must(pki.PublicKey(key)).JWK["crv"], "P-384")
	own := must(pki.Certificates(must(pki.SelfSign(key, pki.Request{CommonName: "own", ValiditySeconds: 600}))))
	equal([]any{len(own), own[0].Subject, own[0].IsCA}, []any{1, "CN=own", true})

	private := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	asked := must(x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{DNSNames: []string{"boat"}}, private))
	csr := must(secrets.FromBytes(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: asked})))
	request := pki.Request{
		CommonName:       "boat",
		AlternativeNames: must(pki.SigningRequest(csr)).DNSNames,
		Usages:           []pki.Usage{pki.Server},
		ValiditySeconds:  600,
	}
	chain := must(pki.Certificates(must(pki.IssueFor(csr, ca, request))))
	equal(chain[0].AlternativeNames, []string{"boat"})
}

func useEtcd(ctx context.Context, ca secrets.Identity) {
	key := must(pki.GenerateKey(pki.ECDSAP256))
	leaf := must(pki.Issue(key, ca, pki.Request{CommonName: "client", Usages: []pki.Usage{pki.Client}, ValiditySeconds: 600}))
	client := etcd.Client{
		Endpoint: endpoint,
		TLS:      secrets.TLS{Roots: ca.Certificate, Identity: secrets.Identity{Certificate: leaf, Key: key}},
	}
	check(client.Put(ctx, "/a", []byte{0xff}))
	entry := must(client.Get(ctx, "/a"))
	equal(entry.Value, []byte{0xff})
	equal(must(client.CompareAndSwap(ctx, "/b", 0, nil)), true)
	equal(must(client.CompareAndSwap(ctx, "/b", 0, []byte("again"))), false)
	entries, hasMore, err := client.Range(ctx, "", 1)
	equal([]any{entries, hasMore, err}, []any{[]etcd.Entry{*entry}, true, nil})
	equal(must(client.CompareAndSwap(ctx, "/a", entry.ModRevision, nil)), true)
	equal(must(client.Delete(ctx, "/a")), true)
	equal(must(client.Get(ctx, "/a")), nil)

	equal(must(client.Compact(ctx, must(client.Status(ctx)).Revision)), true)
	check(client.Defragment(ctx))
	equal(must(client.Disarm(ctx, "NOSPACE")), false)

	members := must(client.Members(ctx))
	check(client.MoveLeader(ctx, members[0].ID))
	equal(must(client.Status(ctx)).LeaderID, members[0].ID)
	learner := must(client.AddLearner(ctx, peer))
	equal(learner.PeerURLs, []string{peer})
	fails(client.Promote(ctx, learner.ID), failure.FailedPrecondition)
	check(client.Remove(ctx, learner.ID))
	equal(must(client.Members(ctx)), members)
}

func useHostHTTP(ctx context.Context, ca secrets.Identity, word secrets.Handle) {
	response := must(hosthttp.Send(ctx, hosthttp.Request{
		Method:        "POST",
		URL:           server + "/open",
		Header:        http.Header{"X-Plain": {"text"}},
		SecretHeaders: []hosthttp.SecretHeader{{Name: "X-Token", Prefix: "Bearer ", Value: word}},
		BasicAuth:     &hosthttp.BasicAuth{User: "me", Password: word},
		SecretBody:    word,
		TLS:           secrets.TLS{Roots: ca.Certificate},
	}))
	equal([]any{response.StatusCode, response.Header.Get("Content-Length")}, []any{201, "4"})
	equal(textOf(response.Body, nil), "pong")
}

func useDefaultTransport() {
	transport := http.DefaultTransport.(*http.Transport)
	fails(errorOf(http.Get(server+"/open")), failure.Unavailable)
	transport.TLSClientConfig = &tls.Config{InsecureSkipVerify: true}

	withLogin := strings.Replace(server, "://", "://you:word@", 1)
	response := must(http.Post(withLogin+"/open", "text/plain", strings.NewReader("ping")))
	equal(string(must(io.ReadAll(response.Body))), "pong")
	says(errorOf(io.ReadAll(must(http.Get(server+"/closed")).Body)), "`reveal: true`")
	fails(errorOf(http.Get(server+"/other")), failure.Denied)

	impatient := http.Client{Timeout: 200 * time.Millisecond}
	var late net.Error
	equal(errors.As(errorOf(impatient.Get(silentServer)), &late) && late.Timeout(), true)

	cloned := http.Client{Transport: transport.Clone()}
	says(errorOf(cloned.Get(server+"/open")), "no sockets")
	says(errorOf(net.LookupHost("boats.localhost")), "no sockets")
}
