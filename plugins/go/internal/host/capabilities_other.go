//go:build !wasip1

package host

import "unsafe"

func kubeRequestToken(apiVersion, plural string, hasNamespace uint32, namespace, name, request string, result unsafe.Pointer) {
}

func secretsRead(namespace, name, key string, result unsafe.Pointer) {}

func secretsReadWith(namespace, name, key, options string, result unsafe.Pointer) {}

func secretsFromBytes(content string, result unsafe.Pointer) {}

func secretsLength(value uint32, result unsafe.Pointer) {}

func secretsJSONField(value uint32, pointer, options string, result unsafe.Pointer) {}

func secretsBase64Decode(value uint32, result unsafe.Pointer) {}

func secretsReveal(value uint32, result unsafe.Pointer) {}

func secretsFingerprint(namespace, name, options string, result unsafe.Pointer) {}

func secretsKeys(value uint32, pointer, options string, result unsafe.Pointer) {}

func secretsJoin(request string, result unsafe.Pointer) {}

func secretsDigest(value uint32, options string, result unsafe.Pointer) {}

func secretsHMAC(key, message uint32, options string, result unsafe.Pointer) {}

func secretsSign(key, message uint32, options string, result unsafe.Pointer) {}

func pkiGenerateKey(request string, result unsafe.Pointer) {}

func pkiSelfSign(key uint32, request string, result unsafe.Pointer) {}

func pkiIssue(key, issuer, issuerKey uint32, request string, result unsafe.Pointer) {}

func pkiCertificates(value uint32, result unsafe.Pointer) {}

func pkiSigningRequest(value uint32, result unsafe.Pointer) {}

func pkiIssueFor(signingRequest, issuer, issuerKey uint32, request string, result unsafe.Pointer) {}

func pkiPublicKey(key uint32, result unsafe.Pointer) {}

func etcdCall(connection, request string, result unsafe.Pointer) {}

func httpSend(request, body string, result unsafe.Pointer) {}

func renderRender(renderer, input, options string, result unsafe.Pointer) {}

func telemetryAddToCounter(name string, labels unsafe.Pointer, count uint32, amount uint64) {}

func telemetrySetGauge(name string, labels unsafe.Pointer, count uint32, value float64) {}
