package host

import "unsafe"

func readHandle() (uint32, error) {
	return read(4, func(value unsafe.Pointer) uint32 { return *(*uint32)(value) })
}

// ReadSecret calls secrets.read.
func ReadSecret(namespace, name, key string) (uint32, error) {
	secretsRead(valid(namespace), valid(name), valid(key), result)
	return readHandle()
}

// ReadSecretWith calls secrets.read-with.
func ReadSecretWith(namespace, name, key string, options []byte) (uint32, error) {
	secretsReadWith(valid(namespace), valid(name), valid(key), text(options), result)
	return readHandle()
}

// FromBytes calls secrets.from-bytes.
func FromBytes(content []byte) (uint32, error) {
	secretsFromBytes(text(content), result)
	return readHandle()
}

// Length calls secrets.length.
func Length(value uint32) (uint64, error) {
	secretsLength(value, result)
	return read(8, func(length unsafe.Pointer) uint64 { return *(*uint64)(length) })
}

// JSONField calls secrets.json-field.
func JSONField(value uint32, pointer string, options []byte) (uint32, error) {
	secretsJSONField(value, valid(pointer), text(options), result)
	return readHandle()
}

// Base64Decode calls secrets.base64-decode.
func Base64Decode(value uint32) (uint32, error) {
	secretsBase64Decode(value, result)
	return readHandle()
}

// Reveal calls secrets.reveal.
func Reveal(value uint32) ([]byte, error) {
	secretsReveal(value, result)
	return readBytes()
}

// Fingerprint calls secrets.fingerprint.
func Fingerprint(namespace, name string, options []byte) ([]byte, error) {
	secretsFingerprint(valid(namespace), valid(name), text(options), result)
	return readBytes()
}

// Keys calls secrets.keys.
func Keys(value uint32, pointer string, options []byte) ([][]byte, error) {
	secretsKeys(value, valid(pointer), text(options), result)
	return readList()
}

// Join calls secrets.join.
func Join(request []byte) (uint32, error) {
	secretsJoin(text(request), result)
	return readHandle()
}

// Digest calls secrets.digest.
func Digest(value uint32, options []byte) (uint32, error) {
	secretsDigest(value, text(options), result)
	return readHandle()
}

// HMAC calls secrets.hmac.
func HMAC(key, message uint32, options []byte) (uint32, error) {
	secretsHMAC(key, message, text(options), result)
	return readHandle()
}

// Sign calls secrets.sign.
func Sign(key, message uint32, options []byte) (uint32, error) {
	secretsSign(key, message, text(options), result)
	return readHandle()
}

// RequestToken calls kube.request-token.
func (c Collection) RequestToken(name string, request []byte) ([]byte, error) {
	apiVersion, plural, hasNamespace, namespace := c.lower()
	kubeRequestToken(apiVersion, plural, hasNamespace, namespace, valid(name), text(request), result)
	return readBytes()
}
