// Code generated from wit/schemas by scripts/sdk-types. DO NOT EDIT.

// Package contract has the shapes of the JSON that a plugin and the host exchange.
//
// An optional field that has its zero value is left out. Where zero or empty says something else
// than absent, the field is a pointer, or a slice that is left out only if it is nil.
package contract

import "encoding/json"

// Access: What a plugin does with the objects of a watch.
type Access string

// The values of Access.
const (
	// It gets, lists and watches them.
	AccessRead Access = "read"

	// It also creates and patches those that the reconciled object owns. Unless the watch has a
	// trigger, a change leads to the controlling owner.
	AccessOwn Access = "own"
)

// AdmissionHook: Is asked before the API server carries out a write, and may refuse it.
type AdmissionHook struct {
	// A DNS label that no other admission hook of the module has.
	Name string `json:"name"`

	// The kinds that it is asked about.
	Resources []HookResource `json:"resources"`

	// The operations that it is asked about.
	Operations []AdmissionOperation `json:"operations"`

	// A label selector, as kubectl writes it, that the old or the new object must match.
	LabelSelector string `json:"labelSelector,omitempty"`

	// Whether it may change the object. Hooks that do not are asked after all that do.
	Mutating bool `json:"mutating,omitempty"`
}

// AdmissionOperation: What a request to the API server does to an object.
type AdmissionOperation string

// The values of AdmissionOperation.
const (
	// It makes one.
	AdmissionOperationCreate AdmissionOperation = "create"

	// It changes one, also by patch or by apply.
	AdmissionOperationUpdate AdmissionOperation = "update"

	// It deletes one.
	AdmissionOperationDelete AdmissionOperation = "delete"

	// It opens a stream, as to `pods/exec`.
	AdmissionOperationConnect AdmissionOperation = "connect"
)

// AdmissionReply: The reply of `admit`. An empty one allows the write as it is.
type AdmissionReply struct {
	// The object as the hook would have written it before any change. Only what differs between
	// this and `object` is changed, so fields that the hook's types lack are kept.
	Baseline json.RawMessage `json:"baseline,omitempty"`

	// If set, the write is refused, and its author reads this.
	Denial string `json:"denial,omitempty"`

	// Whether a denial has the reason `Invalid`, in place of `Forbidden`.
	Invalid bool `json:"invalid,omitempty"`

	// From a mutating hook: the whole object as it should be. The host makes the patch.
	Object json.RawMessage `json:"object,omitempty"`

	// Lines that the write's author sees either way.
	Warnings []string `json:"warnings,omitempty"`
}

// AdmissionRequest: The argument of `admit`.
type AdmissionRequest struct {
	// The Plugin's `spec.config`.
	Config json.RawMessage `json:"config"`

	// The name of the hook that is asked.
	Hook string `json:"hook"`

	// What the write does.
	Operation AdmissionOperation `json:"operation"`

	// The version of the resource, such as `apps/v1`.
	APIVersion string `json:"apiVersion"`

	// Its plural, with the subresource if there is one.
	Plural string `json:"plural"`

	// The object's name. It is empty while the server has yet to generate it.
	Name string `json:"name"`

	// Who writes.
	User User `json:"user"`

	// Whether nothing will be stored.
	DryRun bool `json:"dryRun"`

	// The object's namespace, if it has one.
	Namespace string `json:"namespace,omitempty"`

	// The object as it would be, or null for a delete. A Secret's values are hidden.
	Object json.RawMessage `json:"object,omitempty"`

	// The object as it is stored, or null for a create.
	OldObject json.RawMessage `json:"oldObject,omitempty"`
}

// AdmissionRule: Allows admission hooks, in the namespaces that the Plugin serves.
type AdmissionRule struct {
	// API groups: `""` is the core group, `*` is any.
	APIGroups []string `json:"apiGroups"`

	// Plurals, such as `pods` or `pods/exec`. `*` is any resource, but no subresource.
	Resources []string `json:"resources"`

	// The operations that a hook may be asked about.
	Operations []AdmissionOperation `json:"operations"`

	// What becomes of a write when the hook fails or no host answers. The default is Fail.
	FailurePolicy FailurePolicy `json:"failurePolicy,omitempty"`

	// Whether a hook may change objects, and not only refuse them.
	Mutating bool `json:"mutating,omitempty"`

	// How long the API server waits for an answer, from 1 to 30. The default is 10.
	TimeoutSeconds *uint32 `json:"timeoutSeconds,omitempty"`
}

// Alarm: A kind of alarm. While one is raised, the whole cluster refuses some requests.
type Alarm string

// The values of Alarm.
const (
	// A member's database has reached its quota.
	AlarmNOSPACE Alarm = "NOSPACE"

	// A member's data differs from the others'.
	AlarmCORRUPT Alarm = "CORRUPT"
)

// Algorithm: A kind of private key. RSA keys are written in PKCS#1, ECDSA keys in SEC1.
type Algorithm string

// The values of Algorithm.
const (
	// RSA with 2048 bits.
	AlgorithmRSA2048 Algorithm = "rsa-2048"

	// RSA with 3072 bits.
	AlgorithmRSA3072 Algorithm = "rsa-3072"

	// RSA with 4096 bits.
	AlgorithmRSA4096 Algorithm = "rsa-4096"

	// ECDSA on P-256.
	AlgorithmECDSAP256 Algorithm = "ecdsa-p256"

	// ECDSA on P-384.
	AlgorithmECDSAP384 Algorithm = "ecdsa-p384"
)

// BasicAuth: Credentials for Basic authentication.
type BasicAuth struct {
	// The user's name.
	User string `json:"user"`

	// The password.
	Password Handle `json:"password"`
}

// BoundObject: A Pod or a Secret in the service account's namespace, or a Node.
type BoundObject struct {
	// `Pod`, `Secret` or `Node`.
	Kind string `json:"kind"`

	// Its name.
	Name string `json:"name"`

	// Binds the token only to the object with this UID.
	UID string `json:"uid,omitempty"`
}

// Certificate: The public facts of a certificate.
type Certificate struct {
	// Such as `CN=etcd-client`.
	Subject string `json:"subject"`

	// The subject of its signer.
	Issuer string `json:"issuer"`

	// DNS names and IP addresses.
	AlternativeNames []string `json:"alternativeNames"`

	// The start of validity.
	NotBefore int64 `json:"notBefore"`

	// The last second of validity.
	NotAfter int64 `json:"notAfter"`

	// Whether it may sign others.
	IsCA bool `json:"isCa"`

	// The SHA-256 of its DER form, in hex.
	SHA256 string `json:"sha256"`

	// The certificate itself.
	PEM string `json:"pem"`
}

// CertificateRequest: What a new certificate says. Its serial number is random. A CA gets path
// length 0.
type CertificateRequest struct {
	// The subject's common name. Some programs refuse more than 64 characters.
	CommonName string `json:"commonName"`

	// How long from now it stays valid.
	ValiditySeconds uint64 `json:"validitySeconds"`

	// DNS names and IP addresses.
	AlternativeNames []string `json:"alternativeNames,omitempty"`

	// The start of validity. Five minutes ago, if unset.
	NotBefore *int64 `json:"notBefore,omitempty"`

	// The subject's organization.
	Organization string `json:"organization,omitempty"`

	// What a leaf is for; it needs at least one. A CA has none.
	Usages []Usage `json:"usages,omitempty"`
}

// ClusterRule: Allows `kube` calls to other clusters.
type ClusterRule struct {
	// Patterns for the kubeconfig's server, of the form `https://HOST:PORT/PATH`.
	Servers []string `json:"servers"`

	// What may be done there. The Plugin's namespaces do not confine these, and they have no
	// `watch` or `owned`.
	Kube []KubeRule `json:"kube"`

	// Whether the plugin may also use a kubeconfig that it put together, and so choose the server.
	Assembled bool `json:"assembled,omitempty"`

	// Whether keys that the plugin generated may be sent there in the same ways.
	GeneratedKeys bool `json:"generatedKeys,omitempty"`

	// The Secrets that may hold the kubeconfig: patterns of the form `NAMESPACE/SECRET`.
	Kubeconfigs []string `json:"kubeconfigs,omitempty"`

	// In needs: the plugin also runs without this.
	Optional bool `json:"optional,omitempty"`

	// Where the hidden values may come from that are sent there, in a Secret, a token review or an
	// assembled kubeconfig. The patterns are as in an `http` rule.
	Secrets []string `json:"secrets,omitempty"`

	// Whether the kubeconfig may skip the check of the server's certificate.
	UnverifiedTLS bool `json:"unverifiedTls,omitempty"`
}

// Controller: Reconciles the objects of one watch, from a queue of its own. It may read the caches
// of the whole module.
type Controller struct {
	// A DNS label that no other controller or timer of the module has.
	Name string `json:"name"`

	// The kind that it reconciles.
	Primary Watch `json:"primary"`

	// Whether a key from `map` is reconciled, with no object, even if it names none. A pass over
	// every object then asks `map` too, and a primary watch with that trigger gives only the keys
	// of `map`. It implies `deletions`.
	AnyKey bool `json:"anyKey,omitempty"`

	// The most objects that it reconciles at once, if that is less than the Plugin's
	// `limits.concurrency`.
	Concurrency *uint32 `json:"concurrency,omitempty"`

	// Whether `reconcile` is also called, with no object, after a primary object is deleted.
	Deletions bool `json:"deletions,omitempty"`

	// The finalizers that it looks after. One that no controller lists is every controller's.
	Finalizers []string `json:"finalizers,omitempty"`

	// Whether a requeue stays due when its object is reconciled earlier. Of several, the earliest
	// counts.
	KeepsRequeues bool `json:"keepsRequeues,omitempty"`

	// How often every object is reconciled even if nothing changed. At least 1000; never, if unset.
	ResyncMs *uint64 `json:"resyncMs,omitempty"`

	// Whether its filters are guards. Where a change would count without their word, the objects
	// are put to them as new instead.
	StrictFilter bool `json:"strictFilter,omitempty"`

	// Other kinds to cache and to react to.
	Watches []Watch `json:"watches,omitempty"`
}

// Conversion: Converts the objects of one CustomResourceDefinition between its versions.
type Conversion struct {
	// Such as `example.com`.
	Group string `json:"group"`

	// Such as `boats`.
	Plural string `json:"plural"`

	// The versions between which it converts, in every direction, such as `v1` and `v2`.
	Versions []string `json:"versions"`
}

// ConversionRequest: The argument of `convert`. The reply is a list of the converted objects, in
// the same order.
type ConversionRequest struct {
	// The Plugin's `spec.config`.
	Config json.RawMessage `json:"config"`

	// The version to convert to, such as `example.com/v2`.
	DesiredAPIVersion string `json:"desiredApiVersion"`

	// The kind's plural.
	Plural string `json:"plural"`

	// Each is in another version than that. In a reply, the host sets `apiVersion` and `kind`, and
	// takes only labels and annotations from `metadata`, which must keep its name or be left out.
	Objects []json.RawMessage `json:"objects"`
}

// ConversionRule: Allows converting custom resources between their versions, in all namespaces.
type ConversionRule struct {
	// The names of CustomResourceDefinitions, such as `boats.example.com`.
	CRDs []string `json:"crds"`
}

// DeleteOptions: Options of `delete` and `evict`.
type DeleteOptions struct {
	// Goes to another cluster.
	Cluster *RemoteCluster `json:"cluster,omitempty"`

	// Makes every check, the server's too, and changes nothing.
	DryRun bool `json:"dryRun,omitempty"`

	// How long a pod has to stop.
	GracePeriodSeconds *uint32 `json:"gracePeriodSeconds,omitempty"`

	// What happens to dependents. The kind's default, if unset.
	Propagation Propagation `json:"propagation,omitempty"`

	// Deletes only this version of the object.
	ResourceVersion string `json:"resourceVersion,omitempty"`

	// Deletes only the object with this UID.
	UID string `json:"uid,omitempty"`
}

// Description: The reply of a controller's `describe`. `primary`, `deletions`, `resyncMs` and
// `watches` make up a controller that has no name.
type Description struct {
	// The controller's name, which `oarlock inspect` suggests as the Plugin's name.
	Name string `json:"name"`

	// Its version, for people.
	Version string `json:"version"`

	// Hooks that the API server asks before it carries out a write. The host adds the needs that
	// they imply.
	Admission []AdmissionHook `json:"admission,omitempty"`

	// Controllers that have names.
	Controllers []Controller `json:"controllers,omitempty"`

	// The custom resources that it converts between their versions. The host adds the needs that
	// they imply.
	Conversions []Conversion `json:"conversions,omitempty"`

	// Whether `reconcile` is also called, with no object, after a primary object is deleted.
	Deletions bool `json:"deletions,omitempty"`

	// The most that any of them will ask for, beside what the `access` of each watch implies.
	Needs *Grants `json:"needs,omitempty"`

	// The kind that it reconciles. A module that has `controllers`, `timers` or webhooks may leave
	// it out.
	Primary *Watch `json:"primary,omitempty"`

	// How often every object is reconciled even if nothing changed. At least 1000; never, if unset.
	ResyncMs *uint64 `json:"resyncMs,omitempty"`

	// The `limits.cpuTime` that a printed Plugin gets, if it is more than the default. A host goes
	// only by the Plugin.
	SuggestedCPUTimeMs *uint64 `json:"suggestedCpuTimeMs,omitempty"`

	// Work that has no object.
	Timers []Timer `json:"timers,omitempty"`

	// Other kinds to cache and to react to. With no `primary`, they only fill the cache.
	Watches []Watch `json:"watches,omitempty"`
}

// Discovered: The reply of `discover`.
type Discovered struct {
	// One for each version of each kind. The versions of a group are in the server's order of
	// preference.
	Kinds []ServedKind `json:"kinds"`

	// For a query with no group: the API versions that did not answer, whose kinds are thus
	// missing.
	Unavailable []string `json:"unavailable"`
}

// DiscoveryQuery: The argument of `discover`. Each field that is set narrows the reply.
type DiscoveryQuery struct {
	// Goes to another cluster.
	Cluster *RemoteCluster `json:"cluster,omitempty"`

	// Such as `apps`; `""` is the core group. Every group, if unset.
	Group *string `json:"group,omitempty"`

	// Such as `Deployment`.
	Kind string `json:"kind,omitempty"`

	// Asks the API server. Otherwise an answer that names a kind may be 10 s old.
	Live bool `json:"live,omitempty"`

	// Such as `deployments`.
	Plural string `json:"plural,omitempty"`

	// Such as `v1`. Every version, if unset.
	Version string `json:"version,omitempty"`
}

// Encoding: How a part of a join is written.
type Encoding string

// The values of Encoding.
const (
	// Standard base64, padded.
	EncodingBase64 Encoding = "base64"

	// URL-safe base64 with no padding, as in a JWT.
	EncodingBase64URL Encoding = "base64url"

	// Hex in lower case.
	EncodingHex Encoding = "hex"

	// Escaped for the inside of a JSON string. It adds no quotes.
	EncodingJSON Encoding = "json"

	// Percent-encoded for any part of a URL or a form: all but letters, digits and `-._~`.
	EncodingURL Encoding = "url"
)

// ErrorCode: Why a renderer gave no output.
type ErrorCode string

// The values of ErrorCode.
const (
	// The input has a wrong or missing value.
	ErrorCodeInvalidInput ErrorCode = "InvalidInput"

	// The input asks for something that the format cannot express.
	ErrorCodeUnsupported ErrorCode = "Unsupported"

	// The renderer or its configuration is at fault.
	ErrorCodeInternal ErrorCode = "Internal"
)

// EtcdConnection: Where a request goes.
type EtcdConnection struct {
	// One client URL.
	Endpoint string `json:"endpoint"`

	// The deadline, connecting included. 10 s, if unset.
	TimeoutMs *uint64 `json:"timeoutMs,omitempty"`

	// For an `https` endpoint.
	TLS *TLS `json:"tls,omitempty"`
}

// EtcdEntry: A key with its value.
type EtcdEntry struct {
	// The key.
	Key string `json:"key"`

	// The value, in base64.
	Value string `json:"value"`

	// The revision at which it last changed.
	ModRevision int64 `json:"modRevision"`
}

// EtcdMember: A member of a cluster.
type EtcdMember struct {
	// Its ID.
	ID string `json:"id"`

	// Empty until it has started.
	Name string `json:"name"`

	// Where its peers reach it.
	PeerURLs []string `json:"peerUrls"`

	// Where clients reach it. Empty until it has started.
	ClientURLs []string `json:"clientUrls"`

	// Whether it has no vote.
	IsLearner bool `json:"isLearner"`
}

// EtcdOperation: What may be asked of etcd.
type EtcdOperation string

// The values of EtcdOperation.
const (
	// List members.
	EtcdOperationMemberList EtcdOperation = "member-list"

	// Add a learner.
	EtcdOperationMemberAdd EtcdOperation = "member-add"

	// Make a learner a voter.
	EtcdOperationMemberPromote EtcdOperation = "member-promote"

	// Remove a member.
	EtcdOperationMemberRemove EtcdOperation = "member-remove"

	// Read an endpoint's status.
	EtcdOperationStatus EtcdOperation = "status"

	// Hand leadership to another member.
	EtcdOperationMoveLeader EtcdOperation = "move-leader"

	// Read one key.
	EtcdOperationGet EtcdOperation = "get"

	// Read the keys under a prefix.
	EtcdOperationRange EtcdOperation = "range"

	// Write one key.
	EtcdOperationPut EtcdOperation = "put"

	// Delete one key.
	EtcdOperationDelete EtcdOperation = "delete"

	// Write one key if it is unchanged.
	EtcdOperationCompareAndSwap EtcdOperation = "compare-and-swap"

	// Drop the history of all keys.
	EtcdOperationCompact EtcdOperation = "compact"

	// Give a member's free space back to its disk.
	EtcdOperationDefragment EtcdOperation = "defragment"

	// End the alarms of one kind.
	EtcdOperationAlarmDisarm EtcdOperation = "alarm-disarm"
)

// EtcdReply: The reply to any operation. Each operation says which fields it fills.
type EtcdReply struct {
	// Whether a key was deleted or swapped, history dropped, or an alarm ended.
	Changed bool `json:"changed,omitempty"`

	// The keys that were read, in order.
	Entries []EtcdEntry `json:"entries,omitempty"`

	// The member that was added.
	Member *EtcdMember `json:"member,omitempty"`

	// All members.
	Members []EtcdMember `json:"members,omitempty"`

	// Whether the limit left keys out.
	More bool `json:"more,omitempty"`

	// The endpoint's status.
	Status *EtcdStatus `json:"status,omitempty"`
}

// EtcdRequest: One operation.
type EtcdRequest struct {
	Operation EtcdRequestOperation `json:"operation"`

	// With `member-add`: Where its peers reach it.
	PeerURLs []string `json:"peerUrls,omitempty"`

	// With `member-promote`: The learner. With `member-remove`: The member. With `move-leader`: The
	// new leader.
	ID string `json:"id,omitempty"`

	// With `get`: The key. With `put`: The key. With `delete`: The key. With `compare-and-swap`:
	// The key.
	Key string `json:"key,omitempty"`

	// With `range`: What the keys start with.
	Prefix string `json:"prefix,omitempty"`

	// With `range`: The most entries to return. All, if 0.
	Limit *uint32 `json:"limit,omitempty"`

	// With `put`: The value, in base64. With `compare-and-swap`: The value, in base64.
	Value string `json:"value,omitempty"`

	// With `compare-and-swap`: The revision at which it last changed, or 0 if it must not exist.
	ModRevision int64 `json:"modRevision,omitempty"`

	// With `compact`: The oldest revision to keep.
	Revision int64 `json:"revision,omitempty"`

	// With `alarm-disarm`: The kind.
	Alarm Alarm `json:"alarm,omitempty"`
}

// MarshalJSON sends the fields that Operation calls for, even those that are zero.
func (value EtcdRequest) MarshalJSON() ([]byte, error) {
	type plain EtcdRequest
	switch value.Operation {
	case EtcdRequestMemberAdd:
		return json.Marshal(struct {
			plain

			PeerURLs []string `json:"peerUrls"`
		}{plain(value), value.PeerURLs})
	case EtcdRequestMemberPromote:
		return json.Marshal(struct {
			plain

			ID string `json:"id"`
		}{plain(value), value.ID})
	case EtcdRequestMemberRemove:
		return json.Marshal(struct {
			plain

			ID string `json:"id"`
		}{plain(value), value.ID})
	case EtcdRequestMoveLeader:
		return json.Marshal(struct {
			plain

			ID string `json:"id"`
		}{plain(value), value.ID})
	case EtcdRequestGet:
		return json.Marshal(struct {
			plain

			Key string `json:"key"`
		}{plain(value), value.Key})
	case EtcdRequestRange:
		return json.Marshal(struct {
			plain

			Prefix string `json:"prefix"`
		}{plain(value), value.Prefix})
	case EtcdRequestPut:
		return json.Marshal(struct {
			plain

			Key string `json:"key"`

			Value string `json:"value"`
		}{plain(value), value.Key, value.Value})
	case EtcdRequestDelete:
		return json.Marshal(struct {
			plain

			Key string `json:"key"`
		}{plain(value), value.Key})
	case EtcdRequestCompareAndSwap:
		return json.Marshal(struct {
			plain

			Key string `json:"key"`

			ModRevision int64 `json:"modRevision"`

			Value string `json:"value"`
		}{plain(value), value.Key, value.ModRevision, value.Value})
	case EtcdRequestCompact:
		return json.Marshal(struct {
			plain

			Revision int64 `json:"revision"`
		}{plain(value), value.Revision})
	case EtcdRequestAlarmDisarm:
		return json.Marshal(struct {
			plain

			Alarm Alarm `json:"alarm"`
		}{plain(value), value.Alarm})
	}
	return json.Marshal(plain(value))
}

// EtcdRequestOperation tells the forms of EtcdRequest apart.
type EtcdRequestOperation string

// The values of EtcdRequestOperation.
const (
	// A linearizable read of the members, so it needs a quorum. Fills `members`.
	EtcdRequestMemberList EtcdRequestOperation = "member-list"

	// Adds a learner. Fills `member` and `members`.
	EtcdRequestMemberAdd EtcdRequestOperation = "member-add"

	// Makes a learner a voter.
	EtcdRequestMemberPromote EtcdRequestOperation = "member-promote"

	// Removes a member.
	EtcdRequestMemberRemove EtcdRequestOperation = "member-remove"

	// Fills `status`.
	EtcdRequestStatus EtcdRequestOperation = "status"

	// Hands leadership over. The endpoint must be the leader.
	EtcdRequestMoveLeader EtcdRequestOperation = "move-leader"

	// A linearizable read of one key. Fills `entries`.
	EtcdRequestGet EtcdRequestOperation = "get"

	// A linearizable read of the keys under a prefix. Fills `entries` and `more`.
	EtcdRequestRange EtcdRequestOperation = "range"

	// Writes one key.
	EtcdRequestPut EtcdRequestOperation = "put"

	// Deletes one key. Fills `changed`.
	EtcdRequestDelete EtcdRequestOperation = "delete"

	// Writes one key if it is unchanged. Fills `changed`.
	EtcdRequestCompareAndSwap EtcdRequestOperation = "compare-and-swap"

	// Drops the history before a revision, and waits until the endpoint has done so. Fills
	// `changed`, which is false if it was gone already.
	EtcdRequestCompact EtcdRequestOperation = "compact"

	// Rewrites the endpoint's database without its free space. That member serves nothing
	// meanwhile, and goes on past the deadline.
	EtcdRequestDefragment EtcdRequestOperation = "defragment"

	// Ends every member's alarm of one kind. Fills `changed`.
	EtcdRequestAlarmDisarm EtcdRequestOperation = "alarm-disarm"
)

// EtcdRule: Allows operations on etcd endpoints.
type EtcdRule struct {
	// Patterns of the form `SCHEME://HOST:PORT`.
	Endpoints []string `json:"endpoints"`

	// What may be asked.
	Operations []EtcdOperation `json:"operations"`

	// What every key must start with. If empty, any key.
	KeyPrefixes []string `json:"keyPrefixes,omitempty"`

	// In needs: the plugin also runs without this.
	Optional bool `json:"optional,omitempty"`
}

// EtcdStatus: What one member says about itself.
type EtcdStatus struct {
	// Its cluster's ID.
	ClusterID string `json:"clusterId"`

	// Its ID.
	MemberID string `json:"memberId"`

	// Such as `3.6.4`.
	Version string `json:"version"`

	// The revision of its store.
	Revision int64 `json:"revision"`

	// The last log entry that it has committed.
	RaftIndex uint64 `json:"raftIndex"`

	// The size of its database in bytes.
	DBSize int64 `json:"dbSize"`

	// Whether it has no vote.
	IsLearner bool `json:"isLearner"`

	// Alarms and other faults.
	Errors []string `json:"errors"`

	// How many of those bytes are not free. 0 before etcd 3.4.
	DBSizeInUse *int64 `json:"dbSizeInUse,omitempty"`

	// The leader's ID, if it knows one.
	LeaderID string `json:"leaderId,omitempty"`
}

// Event: The argument of `record-event`. Repeats of one Event are counted, not stored again.
type Event struct {
	// A short, fixed cause.
	Reason string `json:"reason"`

	// The text, cut to 1024 bytes.
	Message string `json:"message"`

	// What was done or tried, in up to 128 bytes. If unset, it names the controller or timer.
	Action string `json:"action,omitempty"`

	// The object that it is about. The reconciled one, if unset.
	Regarding *Regarding `json:"regarding,omitempty"`

	// Whether its type is `Warning`, not `Normal`.
	Warning bool `json:"warning,omitempty"`
}

// FailurePolicy: What the API server does with a request for which a hook gives no answer.
type FailurePolicy string

// The values of FailurePolicy.
const (
	// It refuses the request.
	FailurePolicyFail FailurePolicy = "Fail"

	// It goes on as if there were no hook.
	FailurePolicyIgnore FailurePolicy = "Ignore"
)

// FieldOptions: Options of `json-field` and `keys`.
type FieldOptions struct {
	// Also takes what is not a string: a number or a boolean as it is written, and anything else as
	// JSON.
	AnyType bool `json:"anyType,omitempty"`

	// Matches field names without regard to ASCII case.
	IgnoreCase bool `json:"ignoreCase,omitempty"`

	// Reads the value as one YAML document.
	YAML bool `json:"yaml,omitempty"`
}

// Fill: Asks the host to put a handle's value into a JSON document.
type Fill struct {
	// A JSON pointer to the place.
	Pointer string `json:"pointer"`

	// The value.
	Handle Handle `json:"handle"`

	// In a render input: writes the value as base64, not as text. Secret data is always base64.
	Base64 bool `json:"base64,omitempty"`
}

// FinalizerChange: The argument of `finalize`. Removing a finalizer from an object that is gone
// succeeds.
type FinalizerChange struct {
	// The finalizer's name.
	Finalizer string `json:"finalizer"`

	// Whether the object should have it afterwards.
	Present bool `json:"present"`

	// Goes to another cluster.
	Cluster *RemoteCluster `json:"cluster,omitempty"`

	// Makes every check, the server's too, and changes nothing.
	DryRun bool `json:"dryRun,omitempty"`

	// Changes only the object with this UID.
	UID string `json:"uid,omitempty"`
}

// Fingerprint: `KEY-DIGEST`, fit for an annotation or a label. `KEY` names the host's key. Two
// fingerprints with different keys say nothing about a change.
type Fingerprint = string

// FingerprintOptions: Options of `fingerprint`.
type FingerprintOptions struct {
	// The keys that count, whether or not the Secret has them. If empty, all of its data.
	Keys []string `json:"keys,omitempty"`
}

// GetOptions: Options of `get`.
type GetOptions struct {
	// Goes to another cluster.
	Cluster *RemoteCluster `json:"cluster,omitempty"`

	// Asks the API server even if a watch covers the read.
	Live bool `json:"live,omitempty"`

	// Only `metadata` is wanted, so a metadata-only watch can answer.
	MetadataOnly bool `json:"metadataOnly,omitempty"`

	// Reads a subresource, always live.
	Subresource Subresource `json:"subresource,omitempty"`
}

// Handle: Names bytes that stay in the host. It is valid until the export that obtained it returns.
type Handle = uint32

// HashAlgorithm: A hash function.
type HashAlgorithm string

// The values of HashAlgorithm.
const (
	// SHA-1, for protocols that still ask for it.
	HashAlgorithmSHA1 HashAlgorithm = "sha1"

	// SHA-256.
	HashAlgorithmSHA256 HashAlgorithm = "sha256"

	// SHA-384.
	HashAlgorithmSHA384 HashAlgorithm = "sha384"

	// SHA-512.
	HashAlgorithmSHA512 HashAlgorithm = "sha512"
)

// HashOptions: Options of `digest` and `hmac`.
type HashOptions struct {
	// The hash function.
	Algorithm HashAlgorithm `json:"algorithm"`
}

// HookResource: A kind that an admission hook is asked about.
type HookResource struct {
	// Such as `apps/v1`: writes in other versions are converted to it. `GROUP/*` takes each version
	// as it comes.
	APIVersion string `json:"apiVersion"`

	// Such as `deployments`, or with a subresource, `deployments/scale`.
	Plural string `json:"plural"`
}

// HTTPHeader: A header of a request.
type HTTPHeader struct {
	// Its name.
	Name string `json:"name"`

	// A value to append.
	Handle *Handle `json:"handle,omitempty"`

	// Its value, or the text before that of `handle`.
	Value *string `json:"value,omitempty"`
}

// HTTPRequest: One request.
type HTTPRequest struct {
	// Such as `GET`.
	Method string `json:"method"`

	// An `http` or `https` URL with no user name or password.
	URL string `json:"url"`

	// Credentials for Basic authentication.
	BasicAuth *BasicAuth `json:"basicAuth,omitempty"`

	// A value to send as the body, whose bytes must then be empty.
	Body *Handle `json:"body,omitempty"`

	// Headers to send.
	Headers []HTTPHeader `json:"headers,omitempty"`

	// The deadline, connecting included. 10 s, if unset.
	TimeoutMs *uint64 `json:"timeoutMs,omitempty"`

	// For an `https` URL.
	TLS *TLS `json:"tls,omitempty"`
}

// HTTPResponse: A response with any status.
type HTTPResponse struct {
	// Such as 200.
	Status uint16 `json:"status"`

	// Lower-case names, with values.
	Headers [][2]string `json:"headers"`

	// The body.
	Body Handle `json:"body"`
}

// HTTPRule: Allows HTTP requests.
type HTTPRule struct {
	// Patterns of the form `SCHEME://HOST:PORT/PATH`.
	URLs []string `json:"urls"`

	// Such as `GET`.
	Methods []string `json:"methods"`

	// In needs: the plugin also runs without this.
	Optional bool `json:"optional,omitempty"`

	// Whether the plugin may see the body of a response.
	Reveal bool `json:"reveal,omitempty"`

	// Where the hidden values in a header may come from: patterns of the form `NAMESPACE/SECRET`,
	// or URL patterns. For requested tokens: `serviceaccount:NAMESPACE/NAME`.
	Secrets []string `json:"secrets,omitempty"`

	// Whether those values may also be sent in the body.
	SecretsInBody bool `json:"secretsInBody,omitempty"`

	// Whether the plugin may skip the check of the server's certificate.
	UnverifiedTLS bool `json:"unverifiedTls,omitempty"`
}

// Identity: A certificate with its key.
type Identity struct {
	// PEM certificates, the leaf first.
	Certificate Handle `json:"certificate"`

	// A PEM key: RSA or EC, in PKCS#1, SEC1 or PKCS#8.
	Key Handle `json:"key"`
}

// IndexMatch: A string at a path.
type IndexMatch struct {
	// A JSON pointer, in which `*` stands for each item of an array.
	Path string `json:"path"`

	// The string to find there.
	Value string `json:"value"`
}

// JoinRequest: The argument of `join`.
type JoinRequest struct {
	// They follow each other with nothing between them.
	Parts []Part `json:"parts"`
}

// Key: Names an object of a known kind.
type Key struct {
	// The object's name.
	Name string `json:"name"`

	// Unset for a cluster-scoped object.
	Namespace string `json:"namespace,omitempty"`
}

// KeyRequest: The argument of `generate-key`.
type KeyRequest struct {
	// The kind of key.
	Algorithm Algorithm `json:"algorithm"`
}

// KubeRule: Allows verbs on Kubernetes objects.
type KubeRule struct {
	// API groups: `""` is the core group, `*` is any.
	APIGroups []string `json:"apiGroups"`

	// Plurals, such as `pods` or `pods/status`. `*` is any resource, but no subresource.
	Resources []string `json:"resources"`

	// What may be done.
	Verbs []Verb `json:"verbs"`

	// The finalizers that `finalize` may add and remove. `*` is any.
	Finalizers []string `json:"finalizers,omitempty"`

	// Patterns for names. If empty, any name.
	Names []string `json:"names,omitempty"`

	// Patterns for namespaces. If empty, every namespace that the Plugin serves.
	Namespaces []string `json:"namespaces,omitempty"`

	// In needs: the plugin also runs without this.
	Optional bool `json:"optional,omitempty"`

	// Limits writes to objects that the reconciled object owns, both before and after.
	Owned bool `json:"owned,omitempty"`

	// The Secret values that the plugin may see: `true` for all, or a list of keys.
	Reveal Reveal `json:"reveal,omitempty"`

	// The annotations of a Secret whose values the plugin may see. `reveal: true` includes them
	// all.
	RevealAnnotations []string `json:"revealAnnotations,omitempty"`

	// A label selector that an object must match, both before and after a write.
	Selector string `json:"selector,omitempty"`

	// For the approval and the status of certificatesigningrequests: the signers whose requests may
	// be written, each as `DOMAIN/NAME` or `DOMAIN/*`.
	Signers []string `json:"signers,omitempty"`
}

// ListOptions: Options of `list`.
type ListOptions struct {
	// Goes to another cluster.
	Cluster *RemoteCluster `json:"cluster,omitempty"`

	// A field selector, as kubectl writes it.
	FieldSelector string `json:"fieldSelector,omitempty"`

	// Keeps objects that hold a value at a path. It is fast if a watch indexes that path.
	Index *IndexMatch `json:"index,omitempty"`

	// A label selector, as kubectl writes it.
	LabelSelector string `json:"labelSelector,omitempty"`

	// Asks the API server even if a watch covers the read.
	Live bool `json:"live,omitempty"`

	// Only `metadata` is wanted, so a metadata-only watch can answer.
	MetadataOnly bool `json:"metadataOnly,omitempty"`
}

// MapRequest: The argument of `map` and of `filter`.
type MapRequest struct {
	// The Plugin's `spec.config`.
	Config json.RawMessage `json:"config"`

	// The watch's API version, as the description has it.
	APIVersion string `json:"apiVersion"`

	// The watched kind's plural.
	Plural string `json:"plural"`

	// The controller whose watch it is, unless that has no name.
	Controller string `json:"controller,omitempty"`

	// Whether a pass over every object asks, and no change: the object only seems to be new.
	InPass bool `json:"inPass,omitempty"`

	// The object after the change, or null if it left the watch.
	New json.RawMessage `json:"new,omitempty"`

	// The object before the change, or null if it is new to the watch.
	Old json.RawMessage `json:"old,omitempty"`

	// Which of its watches: 0 is the primary one, and the others count from 1.
	Watch *uint `json:"watch,omitempty"`
}

// Grants: Rules per interface. A call is allowed when one rule of the needs and one of the grants
// allow it.
type Grants struct {
	// Admission hooks.
	Admission []AdmissionRule `json:"admission,omitempty"`

	// Kubernetes objects in other clusters.
	Clusters []ClusterRule `json:"clusters,omitempty"`

	// Conversion between the versions of custom resources.
	Conversion []ConversionRule `json:"conversion,omitempty"`

	// etcd clusters.
	Etcd []EtcdRule `json:"etcd,omitempty"`

	// HTTP servers.
	HTTP []HTTPRule `json:"http,omitempty"`

	// Kubernetes objects, Secret values and Events.
	Kube []KubeRule `json:"kube,omitempty"`

	// Keys and certificates.
	PKI []PKIRule `json:"pki,omitempty"`

	// Renderer plugins.
	Render []RenderRule `json:"render,omitempty"`

	// Computing with hidden values.
	Secrets []SecretsRule `json:"secrets,omitempty"`
}

// Outcome: How a reconcile ended.
type Outcome struct {
	Result OutcomeResult `json:"result"`

	// With `requeue`: The delay.
	AfterMs uint64 `json:"afterMs,omitempty"`

	// With `error`: The cause, for a person.
	Message string `json:"message,omitempty"`

	// With `error`: If true, there is no retry until the next event or change of grants.
	Permanent bool `json:"permanent,omitempty"`
}

// MarshalJSON sends the fields that Result calls for, even those that are zero.
func (value Outcome) MarshalJSON() ([]byte, error) {
	type plain Outcome
	switch value.Result {
	case OutcomeRequeue:
		return json.Marshal(struct {
			plain

			AfterMs uint64 `json:"afterMs"`
		}{plain(value), value.AfterMs})
	case OutcomeError:
		return json.Marshal(struct {
			plain

			Message string `json:"message"`
		}{plain(value), value.Message})
	}
	return json.Marshal(plain(value))
}

// OutcomeResult tells the forms of Outcome apart.
type OutcomeResult string

// The values of OutcomeResult.
const (
	// Nothing is left to do until something changes.
	OutcomeDone OutcomeResult = "done"

	// Reconcile again later, or sooner if something changes.
	OutcomeRequeue OutcomeResult = "requeue"

	// Reconcile again with the backoff of a failure, though nothing failed.
	OutcomeRetry OutcomeResult = "retry"

	// It failed.
	OutcomeError OutcomeResult = "error"
)

// Part: Either text or a value, as a part of a join.
type Part struct {
	// If unset, it goes in as it is, and must be UTF-8.
	Encoding Encoding `json:"encoding,omitempty"`

	// A value.
	Handle *Handle `json:"handle,omitempty"`

	// The plugin's own text.
	Text *string `json:"text,omitempty"`

	// First drops the white space around it, such as the newline of a file.
	Trim bool `json:"trim,omitempty"`
}

// PatchType: How the body of a patch is read.
type PatchType string

// The values of PatchType.
const (
	// RFC 7386.
	PatchTypeMerge PatchType = "merge"

	// RFC 6902.
	PatchTypeJSON PatchType = "json"

	// Kubernetes' strategic merge, for built-in kinds.
	PatchTypeStrategic PatchType = "strategic"
)

// PKIOperation: What may be done with keys.
type PKIOperation string

// The values of PKIOperation.
const (
	// Generate a private key.
	PKIOperationGenerate PKIOperation = "generate"

	// Make a CA certificate.
	PKIOperationSelfSign PKIOperation = "self-sign"

	// Sign a leaf certificate.
	PKIOperationIssue PKIOperation = "issue"
)

// PKIRule: Allows making keys and certificates.
type PKIRule struct {
	// What may be done.
	Operations []PKIOperation `json:"operations"`

	// Where a signing key may come from: patterns of the form `NAMESPACE/SECRET`, or URL patterns.
	// A key that the same call generated may always sign.
	Issuers []string `json:"issuers,omitempty"`

	// The longest validity, counted from now. If unset, any.
	MaxValiditySeconds *uint64 `json:"maxValiditySeconds,omitempty"`

	// In needs: the plugin also runs without this.
	Optional bool `json:"optional,omitempty"`

	// Patterns for the common name, each organization and each alternative name. If empty, any.
	Subjects []string `json:"subjects,omitempty"`

	// The extended key usages that a leaf may have. If empty, any.
	Usages []Usage `json:"usages,omitempty"`
}

// Propagation: What happens to the dependents of a deleted object.
type Propagation string

// The values of Propagation.
const (
	// They are deleted afterwards.
	PropagationBackground Propagation = "Background"

	// They are deleted first.
	PropagationForeground Propagation = "Foreground"

	// They stay.
	PropagationOrphan Propagation = "Orphan"
)

// PublicKey: The public half of a key.
type PublicKey struct {
	// As a `PUBLIC KEY` block.
	PEM string `json:"pem"`

	// As a JSON Web Key, with only the members that its thumbprint covers.
	JWK map[string]string `json:"jwk"`
}

// ReadOptions: Options of `secrets.read-with`.
type ReadOptions struct {
	// Reads the Secret in another cluster.
	Cluster *RemoteCluster `json:"cluster,omitempty"`
}

// Regarding: The object that an Event is about. The Event goes to its namespace, or else to
// `default`.
type Regarding struct {
	// Such as `apps/v1`.
	APIVersion string `json:"apiVersion"`

	// Such as `Deployment`.
	Kind string `json:"kind"`

	// The object's name.
	Name string `json:"name"`

	// Unset for a cluster-scoped object.
	Namespace string `json:"namespace,omitempty"`

	// Without it, `kubectl describe` does not show the Event.
	UID string `json:"uid,omitempty"`
}

// RemoteCluster: A cluster other than the host's own. It has no watches, so every read asks its API
// server.
type RemoteCluster struct {
	// A kubeconfig that holds its credentials itself. It may name no command, file or proxy.
	Kubeconfig Handle `json:"kubeconfig"`

	// The context to use. The kubeconfig's `current-context`, if unset.
	Context string `json:"context,omitempty"`

	// The deadline of each request: 10 s if unset, and 300 s at most.
	TimeoutMs *uint64 `json:"timeoutMs,omitempty"`
}

// RenderError: The error of a renderer's `render`.
type RenderError struct {
	// The kind of fault.
	Code ErrorCode `json:"code"`

	// The cause, for a person. It may quote the input, so it is shown only offline.
	Message string `json:"message,omitempty"`

	// A JSON pointer to the part of the input that is at fault.
	Path string `json:"path,omitempty"`
}

// RenderOptions: Options of `render`.
type RenderOptions struct {
	// Values that the host puts into the input. Each place must exist.
	Fill []Fill `json:"fill,omitempty"`
}

// RenderRule: Allows calls to renderers.
type RenderRule struct {
	// Patterns for the names of renderer Plugins.
	Renderers []string `json:"renderers"`

	// In needs: the plugin also runs without this.
	Optional bool `json:"optional,omitempty"`
}

// Rendered: The reply of `render`.
type Rendered struct {
	// The format that the renderer names.
	Format string `json:"format"`

	// The output.
	Data Handle `json:"data"`
}

// RendererDescription: The reply of a renderer's `describe`.
type RendererDescription struct {
	// The renderer's name, which `oarlock inspect` suggests as the Plugin's name.
	Name string `json:"name"`

	// Its version, for people.
	Version string `json:"version"`

	// The format of its output, such as `cloud-config`.
	Format string `json:"format"`
}

// ReplyForm: How much of the object a write gives back.
type ReplyForm string

// The values of ReplyForm.
const (
	// All of it.
	ReplyFormObject ReplyForm = "object"

	// Its `apiVersion`, `kind` and `metadata`.
	ReplyFormMetadata ReplyForm = "metadata"

	// Only `null`.
	ReplyFormNothing ReplyForm = "nothing"
)

// Request: The argument of `reconcile`.
type Request struct {
	// The Plugin's `spec.config`.
	Config json.RawMessage `json:"config"`

	// The primary object's name.
	Name string `json:"name"`

	// The controller whose object it is, unless that has no name.
	Controller string `json:"controller,omitempty"`

	// The primary object's namespace, if it has one.
	Namespace string `json:"namespace,omitempty"`

	// The object, or null after its deletion.
	Object json.RawMessage `json:"object,omitempty"`

	// The timer to run. There is then no object, and the name is empty.
	Timer string `json:"timer,omitempty"`
}

// Reveal: The values of a Secret that a plugin may see.
type Reveal = any

// SecretsOperation: What may be done with hidden values, beyond passing them on.
type SecretsOperation string

// The values of SecretsOperation.
const (
	// List the keys of an object in a value that is JSON or YAML.
	SecretsOperationKeys SecretsOperation = "keys"

	// Hash a value.
	SecretsOperationDigest SecretsOperation = "digest"

	// Compute an HMAC.
	SecretsOperationHMAC SecretsOperation = "hmac"

	// Sign text with a private key.
	SecretsOperationSign SecretsOperation = "sign"

	// Store a joined value in a Secret.
	SecretsOperationStoreJoined SecretsOperation = "store-joined"
)

// SecretsRule: Allows operations on hidden values. Those on values that the plugin may see need no
// rule.
type SecretsRule struct {
	// What may be done.
	Operations []SecretsOperation `json:"operations"`

	// For `store-joined`: the keys of those Secrets. If empty, all.
	DestinationKeys []string `json:"destinationKeys,omitempty"`

	// For `store-joined`: patterns of the form `NAMESPACE/SECRET`. What is read from there counts
	// as joined.
	Destinations []string `json:"destinations,omitempty"`

	// In needs: the plugin also runs without this.
	Optional bool `json:"optional,omitempty"`

	// Whether the plugin may see a digest, a MAC or a signature.
	Reveal bool `json:"reveal,omitempty"`

	// Where the hidden values may come from: patterns of the form `NAMESPACE/SECRET`, or URL
	// patterns. A key that the same call generated may always sign.
	Sources []string `json:"sources,omitempty"`
}

// ServedKind: One version of one kind.
type ServedKind struct {
	// Such as `apps/v1`.
	APIVersion string `json:"apiVersion"`

	// Such as `Deployment`.
	Kind string `json:"kind"`

	// Such as `deployments`.
	Plural string `json:"plural"`

	// Such as `deployment`.
	Singular string `json:"singular"`

	// Whether its objects are in namespaces.
	Namespaced bool `json:"namespaced"`

	// Whether the server prefers this version to all others that have the kind.
	Preferred bool `json:"preferred"`

	// What the server can do with it, such as `list`. They say nothing of grants.
	Verbs []string `json:"verbs"`

	// Such as `status`.
	Subresources []string `json:"subresources"`
}

// SignOptions: Options of `sign`.
type SignOptions struct {
	// It must suit the key.
	Algorithm SignatureAlgorithm `json:"algorithm"`
}

// SignatureAlgorithm: A kind of signature, by its name in JWS.
type SignatureAlgorithm string

// The values of SignatureAlgorithm.
const (
	// RSA PKCS#1 v1.5 with SHA-256.
	SignatureAlgorithmRS256 SignatureAlgorithm = "RS256"

	// RSA PKCS#1 v1.5 with SHA-384.
	SignatureAlgorithmRS384 SignatureAlgorithm = "RS384"

	// RSA PKCS#1 v1.5 with SHA-512.
	SignatureAlgorithmRS512 SignatureAlgorithm = "RS512"

	// RSA PSS with SHA-256.
	SignatureAlgorithmPS256 SignatureAlgorithm = "PS256"

	// ECDSA on P-256 with SHA-256.
	SignatureAlgorithmES256 SignatureAlgorithm = "ES256"

	// ECDSA on P-384 with SHA-384.
	SignatureAlgorithmES384 SignatureAlgorithm = "ES384"
)

// SigningRequest: What a certificate signing request asks for.
type SigningRequest struct {
	// The whole subject, such as `O=system:nodes, CN=system:node:a`.
	Subject string `json:"subject"`

	// The subject's common name, or empty. A request with several is refused.
	CommonName string `json:"commonName"`

	// The subject's organizations.
	Organizations []string `json:"organizations"`

	// The alternative names that are DNS names.
	DNSNames []string `json:"dnsNames"`

	// The alternative names that are IP addresses.
	IPAddresses []string `json:"ipAddresses"`

	// All other alternative names, such as `email:a@example.com` or `URI:spiffe://a/b`.
	OtherNames []string `json:"otherNames"`

	// The extended key usages: `server`, `client`, or the OID of any other.
	Usages []string `json:"usages"`

	// Whether it asks to sign certificates.
	IsCA bool `json:"isCa"`

	// The OIDs of the extensions other than names, key usages and basic constraints.
	OtherExtensions []string `json:"otherExtensions"`

	// Such as `rsa-2048`, `ecdsa-p256` or `ed25519`.
	KeyAlgorithm string `json:"keyAlgorithm"`
}

// Subresource: The subresources that a plugin can get, patch and update.
type Subresource string

// The values of Subresource.
const (
	// An object's status.
	SubresourceStatus Subresource = "status"

	// An object's replica count, as an `autoscaling/v1` Scale.
	SubresourceScale Subresource = "scale"

	// The resources of a running pod's containers.
	SubresourceResize Subresource = "resize"

	// The conditions that approve or deny a CertificateSigningRequest.
	SubresourceApproval Subresource = "approval"
)

// Timer: Has `reconcile` called with no object, again and again, and never twice at once.
type Timer struct {
	// A DNS label that no other timer or controller of the module has.
	Name string `json:"name"`

	// The time from the end of one run to the start of the next: from a second to a year.
	PeriodMs uint64 `json:"periodMs"`
}

// TLS: How a TLS connection is made.
type TLS struct {
	// A client certificate.
	Identity *Identity `json:"identity,omitempty"`

	// PEM certificates to trust. The system's, if unset.
	Roots *Handle `json:"roots,omitempty"`

	// The name that the server's certificate must have. The host of the URL, if unset.
	ServerName string `json:"serverName,omitempty"`

	// For HTTP: accepts any certificate. It needs a grant of its own.
	Unverified bool `json:"unverified,omitempty"`
}

// Token: The reply of `request-token`.
type Token struct {
	// The token, which no rule reveals.
	Handle Handle `json:"handle"`

	// When it expires, in seconds since 1970.
	ExpiresAt int64 `json:"expiresAt"`
}

// TokenRequest: The argument of `request-token`.
type TokenRequest struct {
	// Who is to accept the token. The API server, if empty.
	Audiences []string `json:"audiences,omitempty"`

	// The token is valid only while this object exists.
	BoundObjectRef *BoundObject `json:"boundObjectRef,omitempty"`

	// Goes to another cluster.
	Cluster *RemoteCluster `json:"cluster,omitempty"`

	// At least 600. An hour, if unset. The server may shorten it.
	ExpirationSeconds *uint32 `json:"expirationSeconds,omitempty"`
}

// Trigger: How a watched object leads to primary objects. Both its old and its new state count.
type Trigger struct {
	By TriggerBy `json:"by"`

	// With `owner`: Whether only the controlling owner counts.
	Controller bool `json:"controller,omitempty"`

	// With `label`: The label's key.
	Key string `json:"key,omitempty"`

	// With `index`: A JSON pointer into the primary objects. The host adds it to the primary
	// watch's `indexes`.
	Path string `json:"path,omitempty"`
}

// MarshalJSON sends the fields that By calls for, even those that are zero.
func (value Trigger) MarshalJSON() ([]byte, error) {
	type plain Trigger
	switch value.By {
	case TriggerLabel:
		return json.Marshal(struct {
			plain

			Key string `json:"key"`
		}{plain(value), value.Key})
	case TriggerIndex:
		return json.Marshal(struct {
			plain

			Path string `json:"path"`
		}{plain(value), value.Path})
	}
	return json.Marshal(plain(value))
}

// TriggerBy tells the forms of Trigger apart.
type TriggerBy string

// The values of TriggerBy.
const (
	// Its owners of the primary kind.
	TriggerOwner TriggerBy = "owner"

	// The primary object, in the same namespace, whose name is the value of a label.
	TriggerLabel TriggerBy = "label"

	// The primary objects whose indexed field holds its name. If both kinds are namespaced, in its
	// namespace.
	TriggerIndex TriggerBy = "index"

	// Whatever the plugin's `map` export returns.
	TriggerMap TriggerBy = "map"
)

// Usage: An extended key usage.
type Usage string

// The values of Usage.
const (
	// A TLS server.
	UsageServer Usage = "server"

	// A TLS client.
	UsageClient Usage = "client"
)

// User: Who made a request to the API server.
type User struct {
	// What else the authenticator says.
	Extra map[string][]string `json:"extra,omitempty"`

	// The user's groups.
	Groups []string `json:"groups,omitempty"`

	// Empty if the authenticator gives none.
	UID string `json:"uid,omitempty"`

	// Such as `system:serviceaccount:team-a:deployer`.
	Username string `json:"username,omitempty"`
}

// Verb: What may be done to a Kubernetes object.
type Verb string

// The values of Verb.
const (
	// Read one object, or take a handle to a Secret's key.
	VerbGet Verb = "get"

	// Read many.
	VerbList Verb = "list"

	// Cache them and react to changes.
	VerbWatch Verb = "watch"

	// Make one, by create or by apply. Also evict a pod, request a token, or ask for a review.
	VerbCreate Verb = "create"

	// Change one, by patch or by apply.
	VerbPatch Verb = "patch"

	// Delete one.
	VerbDelete Verb = "delete"

	// Add and remove the rule's `finalizers`.
	VerbFinalize Verb = "finalize"

	// Replace one.
	VerbUpdate Verb = "update"

	// Learn whether and how the kind is served. Every other verb includes this.
	VerbDiscover Verb = "discover"
)

// Watch: A set of objects that the host keeps in its cache.
type Watch struct {
	// Such as `apps/v1`. `GROUP/*` and `GROUP/v1|v2` stand for the version, of any or of those,
	// that the server prefers.
	APIVersion string `json:"apiVersion"`

	// Such as `deployments`.
	Plural string `json:"plural"`

	// The host adds the needs that this implies, for just the watched objects. If unset, `needs`
	// must allow the watch.
	Access Access `json:"access,omitempty"`

	// A field selector, as kubectl writes it.
	FieldSelector string `json:"fieldSelector,omitempty"`

	// Whether the plugin's `filter` export is asked about each change that would trigger.
	Filter bool `json:"filter,omitempty"`

	// Whether a version of an object that one of the plugin's own writes returned triggers nothing.
	IgnoreOwnWrites bool `json:"ignoreOwnWrites,omitempty"`

	// JSON pointers to strings that lists and `index` triggers look up. A `*` stands for each item
	// of an array.
	Indexes []string `json:"indexes,omitempty"`

	// A label selector, as kubectl writes it.
	LabelSelector string `json:"labelSelector,omitempty"`

	// Whether only `metadata` is fetched and kept.
	MetadataOnly bool `json:"metadataOnly,omitempty"`

	// Patterns for names. The host caches the other objects too, but they trigger nothing and are
	// not reconciled.
	Names []string `json:"names,omitempty"`

	// One namespace. If unset, every namespace that the Plugin serves.
	Namespace string `json:"namespace,omitempty"`

	// JSON pointers. If any are given, an update triggers only when the value at one of them
	// changed. A `*` stands for each item of an array.
	OnChangeOf []string `json:"onChangeOf,omitempty"`

	// Which primary objects a change concerns. If unset, the watch only fills the cache.
	Trigger *Trigger `json:"trigger,omitempty"`
}

// WriteOptions: Options of `create`, `apply`, `patch` and `update`.
type WriteOptions struct {
	// Goes to another cluster.
	Cluster *RemoteCluster `json:"cluster,omitempty"`

	// Makes every check, the server's too, and changes nothing.
	DryRun bool `json:"dryRun,omitempty"`

	// For Secrets: values that the host puts under `/data/KEY`. For a TokenReview: the token, at
	// `/spec/token`.
	Fill []Fill `json:"fill,omitempty"`

	// For `apply`: takes over fields that another manager owns.
	Force bool `json:"force,omitempty"`

	// Makes the field manager `oarlock/PLUGIN/SUFFIX`.
	ManagerSuffix string `json:"managerSuffix,omitempty"`

	// For `patch`. A merge patch, if unset.
	PatchType PatchType `json:"patchType,omitempty"`

	// How much of the object it gives back. All, if unset.
	Reply ReplyForm `json:"reply,omitempty"`

	// Has the server refuse a field that it would otherwise drop as unknown.
	Strict bool `json:"strict,omitempty"`

	// Writes to a subresource.
	Subresource Subresource `json:"subresource,omitempty"`
}
