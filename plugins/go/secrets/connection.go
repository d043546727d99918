package secrets

import (
	"time"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/host"
	"oarlock.dev/sdk/internal/wire"
)

// Identity is a certificate and its key, in PEM.
type Identity struct {
	Certificate Handle
	Key         Handle
}

// TLS is how the host connects to a server. With the zero value, it trusts the system's roots.
type TLS struct {
	// Roots are the certificates to trust in their place.
	Roots Handle
	// Identity is the client's certificate.
	Identity Identity
	// ServerName is the name to look for in the server's certificate, if not that in the URL.
	ServerName string
	// Unverified accepts any server. The rule must say `unverifiedTls`.
	Unverified bool
}

// Contract is the form that the host takes.
func (t TLS) Contract() *contract.TLS {
	identity := contract.Identity{Certificate: uint32(t.Identity.Certificate), Key: uint32(t.Identity.Key)}
	return wire.Optional(contract.TLS{
		Roots:      wire.Optional(uint32(t.Roots)),
		Identity:   wire.Optional(identity),
		ServerName: t.ServerName,
		Unverified: t.Unverified,
	})
}

// Cluster is another cluster, which a `clusters` rule must allow.
type Cluster struct {
	Kubeconfig Handle
	// Context is the kubeconfig's current one, if empty.
	Context string
	// Timeout is the host's default, if zero.
	Timeout time.Duration
}

// Nil stands for the host's own cluster.
func (c *Cluster) contract() *contract.RemoteCluster {
	if c == nil {
		return nil
	}
	return &contract.RemoteCluster{
		Kubeconfig: uint32(c.Kubeconfig),
		Context:    c.Context,
		TimeoutMs:  wire.Milliseconds(c.Timeout),
	}
}

// Read takes one key of a Secret in that cluster.
func (c *Cluster) Read(namespace, name, key string) (Handle, error) {
	options := contract.ReadOptions{Cluster: c.contract()}
	return asHandle(host.ReadSecretWith(namespace, name, key, wire.Encode(options)))
}
