"""Asks the API server who someone is and what they may do. A review needs `create` on its kind, and gives a status."""

from collections.abc import Sequence

from ._contract import Fill
from ._handle import Handle
from ._host import Json
from .kube import Api, Cluster, Kind

ACCESS = Kind("authorization.k8s.io/v1", "subjectaccessreviews")
LOCAL_ACCESS = Kind("authorization.k8s.io/v1", "localsubjectaccessreviews")
SELF_ACCESS = Kind("authorization.k8s.io/v1", "selfsubjectaccessreviews")
TOKEN = Kind("authentication.k8s.io/v1", "tokenreviews")


def access(spec: Json, *, cluster: Cluster | None = None) -> Json:
    """Whether a user or a group may do something: `{"user": …, "resourceAttributes": {"verb": …, "resource": …}}`."""
    return dict(Api(ACCESS, cluster=cluster).create({"spec": spec})["status"])


def local_access(spec: Json, *, cluster: Cluster | None = None) -> Json:
    """The same within the namespace that `resourceAttributes` names, for which a need in that namespace is enough."""
    api = Api(LOCAL_ACCESS, spec["resourceAttributes"]["namespace"], cluster=cluster)
    return dict(api.create({"spec": spec})["status"])


def self_access(spec: Json, *, cluster: Cluster | None = None) -> Json:
    """Whether this plugin may do something, by its needs, its grants and the host's RBAC."""
    return dict(Api(SELF_ACCESS, cluster=cluster).create({"spec": spec})["status"])


def token(value: Handle, *, audiences: Sequence[str] = (), cluster: Cluster | None = None) -> Json:
    """Whose token this is. It must be for one of the audiences, or with none, for the API server."""
    review = {"spec": {"audiences": audiences}}
    status = Api(TOKEN, cluster=cluster).create(review, fill=[Fill("/spec/token", value)]).get("status", {})
    return {"authenticated": False, **status}
