// Package secrets has values that a plugin can use without seeing them.
package secrets

import (
	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/host"
	"oarlock.dev/sdk/internal/wire"
)

// Handle names bytes that stay in the host. It is valid until the reconcile that got it returns, and
// one reconcile can get 256. The zero Handle names nothing.
//
// A handle that is made from others keeps the restrictions of them all.
type Handle uint32

// FieldOptions say how a value is parsed.
type FieldOptions = contract.FieldOptions

// HashAlgorithm is for Digest and HMAC.
type HashAlgorithm = contract.HashAlgorithm

// The hash algorithms.
const (
	SHA1   = contract.HashAlgorithmSHA1
	SHA256 = contract.HashAlgorithmSHA256
	SHA384 = contract.HashAlgorithmSHA384
	SHA512 = contract.HashAlgorithmSHA512
)

// SignatureAlgorithm is for Sign.
type SignatureAlgorithm = contract.SignatureAlgorithm

// The signature algorithms, as JWS names them.
const (
	RS256 = contract.SignatureAlgorithmRS256
	RS384 = contract.SignatureAlgorithmRS384
	RS512 = contract.SignatureAlgorithmRS512
	PS256 = contract.SignatureAlgorithmPS256
	ES256 = contract.SignatureAlgorithmES256
	ES384 = contract.SignatureAlgorithmES384
)

func asHandle(number uint32, err error) (Handle, error) {
	return Handle(number), err
}

// FromBytes makes a handle to bytes that the plugin has. It carries no restriction.
func FromBytes(content []byte) (Handle, error) {
	return asHandle(host.FromBytes(content))
}

// Length is the number of bytes, even of a value that cannot be revealed.
func (h Handle) Length() (int, error) {
	length, err := host.Length(uint32(h))
	return int(length), err
}

// Field is the string at a JSON pointer, in a value that is JSON or, on request, YAML.
func (h Handle) Field(pointer string, options FieldOptions) (Handle, error) {
	return asHandle(host.JSONField(uint32(h), pointer, wire.Encode(options)))
}

// Keys are the sorted keys of the object at a JSON pointer, or the indexes of the array there. The
// empty pointer is the whole value.
func (h Handle) Keys(pointer string, options FieldOptions) ([]string, error) {
	found, err := host.Keys(uint32(h), pointer, wire.Encode(options))
	if err != nil {
		return nil, err
	}
	keys := make([]string, len(found))
	for place, key := range found {
		keys[place] = string(key)
	}
	return keys, nil
}

// Base64Decode gives the bytes that a value in standard, padded base64 stands for.
func (h Handle) Base64Decode() (Handle, error) {
	return asHandle(host.Base64Decode(uint32(h)))
}

// Encode counts as a join of one part.
func (h Handle) Encode(encoding Encoding) (Handle, error) {
	return Join(Value(h).Encoded(encoding))
}

// Digest is the hash of the value, as bytes.
func (h Handle) Digest(algorithm HashAlgorithm) (Handle, error) {
	options := contract.HashOptions{Algorithm: algorithm}
	return asHandle(host.Digest(uint32(h), wire.Encode(options)))
}

// HMAC is that of a message with this key, as bytes, which can be the key of the next.
func (h Handle) HMAC(algorithm HashAlgorithm, message Handle) (Handle, error) {
	options := contract.HashOptions{Algorithm: algorithm}
	return asHandle(host.HMAC(uint32(h), uint32(message), wire.Encode(options)))
}

// Sign gives the signature of a text by this PEM key, as bytes in the form of JWS.
func (h Handle) Sign(algorithm SignatureAlgorithm, message Handle) (Handle, error) {
	options := contract.SignOptions{Algorithm: algorithm}
	return asHandle(host.Sign(uint32(h), uint32(message), wire.Encode(options)))
}

// Reveal gives the bytes, if the rule that they came through says `reveal`.
func (h Handle) Reveal() ([]byte, error) {
	return host.Reveal(uint32(h))
}
