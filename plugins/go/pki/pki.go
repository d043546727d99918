// Package pki makes keys and certificates, as handles to PEM text. Times are seconds since the Unix
// epoch.
package pki

import (
	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/host"
	"oarlock.dev/sdk/internal/wire"
	"oarlock.dev/sdk/secrets"
)

// Algorithm is a kind of key.
type Algorithm = contract.Algorithm

// The algorithms.
const (
	RSA2048   = contract.AlgorithmRSA2048
	RSA3072   = contract.AlgorithmRSA3072
	RSA4096   = contract.AlgorithmRSA4096
	ECDSAP256 = contract.AlgorithmECDSAP256
	ECDSAP384 = contract.AlgorithmECDSAP384
)

// Usage is what a leaf certificate is for.
type Usage = contract.Usage

// The usages.
const (
	Server = contract.UsageServer
	Client = contract.UsageClient
)

// Request is what a new certificate says.
type Request = contract.CertificateRequest

func asHandle(number uint32, err error) (secrets.Handle, error) {
	return secrets.Handle(number), err
}

// GenerateKey makes a private key, which can never be revealed.
func GenerateKey(algorithm Algorithm) (secrets.Handle, error) {
	request := contract.KeyRequest{Algorithm: algorithm}
	return asHandle(host.GenerateKey(wire.Encode(request)))
}

// SelfSign makes a CA certificate.
func SelfSign(key secrets.Handle, request Request) (secrets.Handle, error) {
	return asHandle(host.SelfSign(uint32(key), wire.Encode(request)))
}

// Issue makes a leaf certificate, which needs at least one usage. The issuer's follows it in the
// result.
func Issue(key secrets.Handle, issuer secrets.Identity, request Request) (secrets.Handle, error) {
	return asHandle(host.Issue(uint32(key), uint32(issuer.Certificate), uint32(issuer.Key), wire.Encode(request)))
}

// IssueFor is like Issue, for the key that signed a certificate signing request. Nothing else is
// taken from that.
func IssueFor(csr secrets.Handle, issuer secrets.Identity, request Request) (secrets.Handle, error) {
	return asHandle(host.IssueFor(uint32(csr), uint32(issuer.Certificate), uint32(issuer.Key), wire.Encode(request)))
}

// SigningRequest tells what a certificate signing request in PEM asks for. It is Invalid unless its
// own key signed it.
func SigningRequest(csr secrets.Handle) (contract.SigningRequest, error) {
	return wire.Decode[contract.SigningRequest](host.SigningRequest(uint32(csr)))
}

// Certificates are the public certificates in a value.
func Certificates(value secrets.Handle) ([]contract.Certificate, error) {
	return wire.Decode[[]contract.Certificate](host.Certificates(uint32(value)))
}

// PublicKey is the public half of a private key.
func PublicKey(key secrets.Handle) (contract.PublicKey, error) {
	return wire.Decode[contract.PublicKey](host.PublicKey(uint32(key)))
}
