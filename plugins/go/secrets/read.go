package secrets

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/host"
	"oarlock.dev/sdk/internal/wire"
)

func secretsIn(namespace string) host.Collection {
	return host.Collection{APIVersion: "v1", Plural: "secrets", Namespace: namespace}
}

// Read takes one key of a Secret from the API server. It needs `get` on that Secret.
func Read(namespace, name, key string) (Handle, error) {
	return asHandle(host.ReadSecret(namespace, name, key))
}

// ReadIdentity takes a certificate and its key from `tls.crt` and `tls.key` of a Secret.
func ReadIdentity(namespace, name string) (Identity, error) {
	certificate, err := Read(namespace, name, "tls.crt")
	if err != nil {
		return Identity{}, err
	}
	key, err := Read(namespace, name, "tls.key")
	if err != nil {
		return Identity{}, err
	}
	return Identity{Certificate: certificate, Key: key}, nil
}

// Keys are those of a Secret, sorted. It needs `get` on that Secret.
func Keys(namespace, name string) ([]string, error) {
	type secret struct {
		Data       map[string]json.RawMessage `json:"data"`
		HiddenKeys []string                   `json:"hiddenKeys"`
	}
	found, err := wire.Decode[secret](secretsIn(namespace).Get(name, wire.Encode(contract.GetOptions{})))
	if err != nil {
		return nil, err
	}
	keys := slices.AppendSeq(found.HiddenKeys, maps.Keys(found.Data))
	slices.Sort(keys)
	return keys, nil
}

// Fingerprint is text that changes when a Secret's data does, and is safe to publish.
type Fingerprint string

// FingerprintOf covers a Secret's data or, if any are given, only those keys. It needs `get` on that
// Secret.
func FingerprintOf(namespace, name string, keys ...string) (Fingerprint, error) {
	options := contract.FingerprintOptions{Keys: keys}
	return wire.Decode[Fingerprint](host.Fingerprint(namespace, name, wire.Encode(options)))
}

// HasChangedSince compares with an earlier fingerprint. The answer is not known, and no change is
// reported, if the host's key was another or if earlier is no fingerprint.
func (f Fingerprint) HasChangedSince(earlier string) (hasChanged, isKnown bool) {
	key, digest, _ := strings.Cut(string(f), "-")
	earlierKey, earlierDigest, isFingerprint := strings.Cut(earlier, "-")
	if !isFingerprint || key != earlierKey {
		return false, false
	}
	return digest != earlierDigest, true
}
