package secrets

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/wire"
)

// Data has the values that the host puts into a Secret, by their keys.
type Data map[string]Handle

// WriteOptions are for Create, Apply and Patch.
type WriteOptions struct {
	// Cluster is the host's own, if nil.
	Cluster *Cluster
	// DryRun makes every check, the server's too, and changes nothing.
	DryRun bool
	// Force lets Apply take over fields that another manager owns.
	Force bool
}

// Create makes a Secret that has data besides its own. The secret is a *corev1.Secret, or anything
// else with that JSON. It is left as it is.
func Create(secret any, data Data, options WriteOptions) error {
	body, metadata, err := encodeSecret(secret)
	if err != nil {
		return err
	}
	_, err = secretsIn(metadata.Namespace).Create(body, options.encode(data))
	return err
}

// Apply is like Create, by server-side apply.
func Apply(secret any, data Data, options WriteOptions) error {
	body, metadata, err := encodeSecret(secret)
	if err != nil {
		return err
	}
	_, err = secretsIn(metadata.Namespace).Apply(metadata.Name, body, options.encode(data))
	return err
}

// Patch sets some keys of a Secret that exists, and leaves the rest.
func Patch(namespace, name string, data Data, options WriteOptions) error {
	_, err := secretsIn(namespace).Patch(name, []byte("{}"), options.encode(data))
	return err
}

func encodeSecret(secret any) ([]byte, contract.Key, error) {
	type object struct {
		Metadata contract.Key `json:"metadata"`
	}
	body, err := json.Marshal(secret)
	decoded, err := wire.Decode[object](body, err)
	if err != nil {
		return nil, contract.Key{}, fmt.Errorf("a %T cannot be written as a Secret", secret)
	}
	if decoded.Metadata.Namespace == "" {
		return nil, contract.Key{}, errors.New("the Secret has no namespace")
	}
	return body, decoded.Metadata, nil
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func (o WriteOptions) encode(data Data) []byte {
	options := contract.WriteOptions{Cluster: o.Cluster.contract(), DryRun: o.DryRun, Force: o.Force}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		fill := contract.Fill{Pointer: "/data/" + pointerEscapes.Replace(key), Handle: uint32(data[key])}
		options.Fill = append(options.Fill, fill)
	}
	return wire.Encode(options)
}
