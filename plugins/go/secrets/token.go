package secrets

import (
	"math"
	"time"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/host"
	"oarlock.dev/sdk/internal/wire"
)

// TokenOptions are for RequestToken.
type TokenOptions struct {
	// Audiences are who is to accept the token. The API server, if empty.
	Audiences []string
	// Expiration is at least ten minutes. An hour, if zero. The server may shorten it.
	Expiration time.Duration
	// BoundTo is an object without which the token is not valid.
	BoundTo *contract.BoundObject
	// Cluster is the host's own, if nil.
	Cluster *Cluster
}

// Token is that of a service account.
type Token struct {
	Handle    Handle
	ExpiresAt time.Time
}

// RequestToken needs `create` on `serviceaccounts/token`.
func RequestToken(namespace, serviceAccount string, options TokenOptions) (Token, error) {
	request := contract.TokenRequest{
		Audiences:      options.Audiences,
		BoundObjectRef: options.BoundTo,
		Cluster:        options.Cluster.contract(),
	}
	if options.Expiration != 0 {
		seconds := uint32(min(max(options.Expiration/time.Second, 0), math.MaxUint32))
		request.ExpirationSeconds = &seconds
	}
	accounts := host.Collection{APIVersion: "v1", Plural: "serviceaccounts", Namespace: namespace}
	token, err := wire.Decode[contract.Token](accounts.RequestToken(serviceAccount, wire.Encode(request)))
	if err != nil {
		return Token{}, err
	}
	return Token{Handle: Handle(token.Handle), ExpiresAt: time.Unix(token.ExpiresAt, 0)}, nil
}
