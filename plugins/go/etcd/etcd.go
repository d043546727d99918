// Package etcd is etcd's v3 API, over connections that the host owns. IDs are hex text, as etcdctl
// prints them.
package etcd

import (
	"context"
	"encoding/base64"
	"errors"
	"unicode/utf8"

	"oarlock.dev/sdk/contract"
	"oarlock.dev/sdk/internal/host"
	"oarlock.dev/sdk/internal/wire"
	"oarlock.dev/sdk/secrets"
)

// Client calls one endpoint. A call ends at its context's deadline or, with none, after 10 seconds.
type Client struct {
	// Endpoint is a URL, such as https://10.0.0.1:2379.
	Endpoint string
	TLS      secrets.TLS
}

// Member is one of a cluster.
type Member = contract.EtcdMember

// Status is that of the member at an endpoint.
type Status = contract.EtcdStatus

// Alarm is a kind of alarm.
type Alarm = contract.Alarm

// Entry is a key with its value.
type Entry struct {
	Key   string
	Value []byte
	// ModRevision is the revision at which it last changed.
	ModRevision int64
}

type request = contract.EtcdRequest

// reply is contract.EtcdReply with its values decoded.
type reply struct {
	Changed bool
	Entries []Entry
	More    bool
	Member  Member
	Members []Member
	Status  Status
}

func (c Client) call(ctx context.Context, asked request) (reply, error) {
	// JSON would replace such bytes, and so name another key.
	if !utf8.ValidString(asked.Key) || !utf8.ValidString(asked.Prefix) {
		return reply{}, errors.New("an etcd key must be UTF-8")
	}
	return wire.Decode[reply](wire.WithDeadline(ctx, func(timeoutMs *uint64) ([]byte, error) {
		connection := contract.EtcdConnection{Endpoint: c.Endpoint, TLS: c.TLS.Contract(), TimeoutMs: timeoutMs}
		return host.CallEtcd(wire.Encode(connection), wire.Encode(asked))
	}))
}

// Members lists the cluster's members.
func (c Client) Members(ctx context.Context) ([]Member, error) {
	answer, err := c.call(ctx, request{Operation: contract.EtcdRequestMemberList})
	return answer.Members, err
}

// AddLearner adds a member that has no vote until it is promoted.
func (c Client) AddLearner(ctx context.Context, peerURLs ...string) (Member, error) {
	answer, err := c.call(ctx, request{Operation: contract.EtcdRequestMemberAdd, PeerURLs: peerURLs})
	return answer.Member, err
}

// Promote gives a learner a vote. It fails with FailedPrecondition until that has caught up.
func (c Client) Promote(ctx context.Context, memberID string) error {
	_, err := c.call(ctx, request{Operation: contract.EtcdRequestMemberPromote, ID: memberID})
	return err
}

// Remove takes a member out of the cluster.
func (c Client) Remove(ctx context.Context, memberID string) error {
	_, err := c.call(ctx, request{Operation: contract.EtcdRequestMemberRemove, ID: memberID})
	return err
}

// Status asks the member at the endpoint about itself.
func (c Client) Status(ctx context.Context) (Status, error) {
	answer, err := c.call(ctx, request{Operation: contract.EtcdRequestStatus})
	return answer.Status, err
}

// MoveLeader makes a member the leader. The endpoint must be the present one.
func (c Client) MoveLeader(ctx context.Context, memberID string) error {
	_, err := c.call(ctx, request{Operation: contract.EtcdRequestMoveLeader, ID: memberID})
	return err
}

// Get gives nil for a key that does not exist.
func (c Client) Get(ctx context.Context, key string) (*Entry, error) {
	answer, err := c.call(ctx, request{Operation: contract.EtcdRequestGet, Key: key})
	if err != nil || len(answer.Entries) == 0 {
		return nil, err
	}
	return &answer.Entries[0], nil
}

// Range gives the entries under a prefix, and whether the limit left some out. A limit of 0 is none.
func (c Client) Range(ctx context.Context, prefix string, limit uint32) (entries []Entry, hasMore bool, err error) {
	answer, err := c.call(ctx, request{Operation: contract.EtcdRequestRange, Prefix: prefix, Limit: wire.Optional(limit)})
	return answer.Entries, answer.More, err
}

// Put writes a key.
func (c Client) Put(ctx context.Context, key string, value []byte) error {
	encoded := base64.StdEncoding.EncodeToString(value)
	_, err := c.call(ctx, request{Operation: contract.EtcdRequestPut, Key: key, Value: encoded})
	return err
}

// Delete says whether the key existed.
func (c Client) Delete(ctx context.Context, key string) (bool, error) {
	answer, err := c.call(ctx, request{Operation: contract.EtcdRequestDelete, Key: key})
	return answer.Changed, err
}

// CompareAndSwap writes a key that last changed at this revision, or with 0 one that does not exist.
// It says whether it did.
func (c Client) CompareAndSwap(ctx context.Context, key string, modRevision int64, value []byte) (bool, error) {
	answer, err := c.call(ctx, request{
		Operation:   contract.EtcdRequestCompareAndSwap,
		Key:         key,
		ModRevision: modRevision,
		Value:       base64.StdEncoding.EncodeToString(value),
	})
	return answer.Changed, err
}

// Compact drops the history of all keys before a revision. It says whether there was any.
func (c Client) Compact(ctx context.Context, revision int64) (bool, error) {
	answer, err := c.call(ctx, request{Operation: contract.EtcdRequestCompact, Revision: revision})
	return answer.Changed, err
}

// Defragment gives the member's free space back to its disk. It serves nothing meanwhile, and goes on past the deadline.
func (c Client) Defragment(ctx context.Context) error {
	_, err := c.call(ctx, request{Operation: contract.EtcdRequestDefragment})
	return err
}

// Disarm ends every member's alarm of one kind, NOSPACE or CORRUPT. It says whether there was one.
func (c Client) Disarm(ctx context.Context, alarm Alarm) (bool, error) {
	answer, err := c.call(ctx, request{Operation: contract.EtcdRequestAlarmDisarm, Alarm: alarm})
	return answer.Changed, err
}
