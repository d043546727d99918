package host

import "unsafe"

//go:wasmimport oarlock:plugin/kube@0.1.1 request-token
func kubeRequestToken(apiVersion, plural string, hasNamespace uint32, namespace, name, request string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/secrets@0.1.1 read
func secretsRead(namespace, name, key string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/secrets@0.1.1 read-with
func secretsReadWith(namespace, name, key, options string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/secrets@0.1.1 from-bytes
func secretsFromBytes(content string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/secrets@0.1.1 length
func secretsLength(value uint32, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/secrets@0.1.1 json-field
func secretsJSONField(value uint32, pointer, options string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/secrets@0.1.1 base64-decode
func secretsBase64Decode(value uint32, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/secrets@0.1.1 reveal
func secretsReveal(value uint32, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/secrets@0.1.1 fingerprint
func secretsFingerprint(namespace, name, options string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/secrets@0.1.1 keys
func secretsKeys(value uint32, pointer, options string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/secrets@0.1.1 join
func secretsJoin(request string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/secrets@0.1.1 digest
func secretsDigest(value uint32, options string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/secrets@0.1.1 hmac
func secretsHMAC(key, message uint32, options string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/secrets@0.1.1 sign
func secretsSign(key, message uint32, options string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/pki@0.1.1 generate-key
func pkiGenerateKey(request string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/pki@0.1.1 self-sign
func pkiSelfSign(key uint32, request string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/pki@0.1.1 issue
func pkiIssue(key, issuer, issuerKey uint32, request string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/pki@0.1.1 certificates
func pkiCertificates(value uint32, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/pki@0.1.1 signing-request
func pkiSigningRequest(value uint32, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/pki@0.1.1 issue-for
func pkiIssueFor(signingRequest, issuer, issuerKey uint32, request string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/pki@0.1.1 public-key
func pkiPublicKey(key uint32, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/etcd@0.1.1 call
func etcdCall(connection, request string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/http@0.1.1 send
func httpSend(request, body string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/render@0.1.1 render
func renderRender(renderer, input, options string, result unsafe.Pointer)

//go:wasmimport oarlock:plugin/telemetry@0.1.1 add-to-counter
func telemetryAddToCounter(name string, labels unsafe.Pointer, count uint32, amount uint64)

//go:wasmimport oarlock:plugin/telemetry@0.1.1 set-gauge
func telemetrySetGauge(name string, labels unsafe.Pointer, count uint32, value float64)
