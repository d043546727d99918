"""A module for fleet.rs, with two controllers, a timer and a CRD. plugins/typescript/tests/fleet.ts does the same."""

import json
import logging
from base64 import b64decode
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Any, Literal, NotRequired, TypedDict

import oarlock
from oarlock import (
    CONFIG_MAPS,
    SECRETS,
    Api,
    Cluster,
    Controller,
    Fill,
    Kind,
    KubeRule,
    Part,
    Reconciler,
    Timer,
    Tls,
    Watch,
    conditions,
    crd,
    discovery,
    http,
    pki,
    reviews,
    secrets,
)

ACCOUNTS = Kind("v1", "serviceaccounts")
PODS = Kind("v1", "pods")
DEPLOYMENTS = Kind.preferred("apps", "deployments")
REQUESTS = Kind("certificates.k8s.io/v1", "certificatesigningrequests")
FINALIZER = "example.com/moor"
log = logging.getLogger(__name__)


class BoatSpec(TypedDict):
    """A rowing boat."""

    oars: Annotated[
        int, "How many it has.", crd.Schema(maximum=8), crd.Validation("self % 2 == 0", "oars come in pairs")
    ]
    hull: NotRequired[Annotated[Literal["wood", "steel"], crd.Schema(default="wood")]]
    berth: NotRequired[int | str]
    crew: NotRequired[list[str]]
    cargo: NotRequired[dict[str, float]]
    notes: NotRequired[Any]
    captain: NotRequired[str | None]


class BoatStatus(TypedDict, total=False):
    conditions: conditions.Conditions


BOATS = crd.custom_resource(
    "python.example.com/v1",
    "Boat",
    "boats",
    namespaced=True,
    spec=BoatSpec,
    status=BoatStatus,
    columns=[crd.Column("Oars", "integer", ".spec.oars")],
    selectable=[".spec.hull"],
)


@dataclass
class Config:
    server: str
    abroad: str
    web: str


def describe(config: Config) -> oarlock.Module[Config]:
    boats = Controller(
        Watch(BOATS),
        needs=[
            KubeRule(BOATS, ["finalize"], finalizers=[FINALIZER]),
            KubeRule(BOATS, ["update"], subresource="status"),
        ],
    )
    errands = Controller(Watch(ACCOUNTS, name="errand"), owns=[Watch(CONFIG_MAPS, name="report")], needs=needs(config))
    return oarlock.Module(
        controllers={
            "boats": Reconciler(boats, reconcile_boat, filter=is_new_spec, concurrency=1),
            "errands": Reconciler(errands, run_errands),
        },
        timers={"census": Timer(timedelta(hours=1), count_boats)},
    )


def needs(config: Config) -> list[oarlock.describe.Rule]:
    given = ["{namespace}/given"]
    there = [KubeRule(CONFIG_MAPS, ["get", "create", "delete"]), KubeRule(SECRETS, ["get"], names=["far"], reveal=True)]
    return [
        KubeRule(CONFIG_MAPS, ["get", "create", "update"], names=["note"]),
        KubeRule(SECRETS, ["get"], names=["given", "edge"]),
        KubeRule(SECRETS, ["get", "update"], names=["kept"]),
        KubeRule(SECRETS, ["create"], names=["joined"]),
        KubeRule(DEPLOYMENTS, ["get"]),
        KubeRule(DEPLOYMENTS, ["patch"], subresource="scale"),
        KubeRule(PODS, ["get"]),
        KubeRule(PODS, ["patch"], subresource="resize"),
        KubeRule(PODS, ["create"], subresource="eviction"),
        KubeRule(ACCOUNTS, ["create"], subresource="token"),
        KubeRule(REQUESTS, ["get"]),
        KubeRule(REQUESTS, ["update"], subresource="approval", signers=["example.com/web"]),
        *(
            KubeRule(kind, ["create"])
            for kind in (reviews.ACCESS, reviews.LOCAL_ACCESS, reviews.SELF_ACCESS, reviews.TOKEN)
        ),
        oarlock.ClusterRule(servers=[config.server], kubeconfigs=["{namespace}/edge"], kube=there),
        oarlock.SecretsRule(operations=["keys", "digest", "hmac", "sign"], sources=given, reveal=True),
        oarlock.SecretsRule(operations=["store-joined"], destinations=["{namespace}/joined"]),
        oarlock.PkiRule(operations=["issue"], issuers=given),
        oarlock.HttpRule(urls=[config.web], methods=["POST"], secrets=given, secrets_in_body=True),
    ]


def is_new_spec(change: oarlock.Change, _: Config) -> bool:
    is_wanted = change.changes(lambda boat: boat["spec"])
    if not is_wanted and "paint" in change.latest["metadata"].get("labels", {}):
        log.info("declined")
    return is_wanted


def reconcile_boat(found: oarlock.Json, cx: oarlock.Context[Config]) -> timedelta | None:
    boats = Api(BOATS, cx.namespace)

    def launch(boat: oarlock.Json) -> None:
        log.info(
            "rowing with %d oars, %s", boat["spec"]["oars"], boat["metadata"].get("labels", {}).get("paint", "bare")
        )
        if conditions.set(boat, "Ready", True, "Launched", "It floats"):
            boats.update(boat, subresource="status")

    return boats.with_finalizer(found, FINALIZER, launch, lambda _: log.info("moored"))


def count_boats(cx: oarlock.Context[Config]) -> timedelta:
    oarlock.telemetry.gauge("boats", len(Api(BOATS).list()))
    return timedelta(milliseconds=500)


def reason_of(act) -> str:
    try:
        act()
    except oarlock.HostError as error:
        return error.reason
    return "none"


def run_errands(_: oarlock.Json, cx: oarlock.Context[Config]) -> None:
    maps = Api(CONFIG_MAPS, cx.namespace)
    if maps.find("report"):
        return
    errands = [update, discover, subresources, review, abroad, compute, certify]
    report = {errand.__name__: errand(cx) for errand in errands}
    maps.create({"metadata": cx.owned_metadata("report"), "data": {"report": json.dumps(report)}})


def update(cx):
    maps = Api(CONFIG_MAPS, cx.namespace)
    body = {"metadata": {"name": "note"}, "data": {"a": "1"}}
    maps.create(body, dry_run=True)
    is_absent = maps.find("note") is None
    note = maps.create(body)
    updated = maps.update(note | {"data": {"b": "2"}})
    kept = Api(SECRETS, cx.namespace).get("kept")
    kept["hiddenKeys"].remove("dropped")
    oarlock.objects.set_secret_value(kept, "added", "new")
    Api(SECRETS, cx.namespace).update(kept)
    return [is_absent, updated["data"], reason_of(lambda: maps.update(note))]


def discover(cx):
    served = discovery.preferred(group="apps", kind="Deployment")
    return [served.api_version, served.namespaced, [kind.plural for kind in discovery.find(group="apps").kinds]]


def subresources(cx):
    deployments = Api(DEPLOYMENTS, cx.namespace)
    deployments.scale("web", 3)
    pods = Api(PODS, cx.namespace)
    container = {"name": pods.get("web")["spec"]["containers"][0]["name"], "resources": {"requests": {"cpu": "200m"}}}
    resized = pods.patch("web", {"spec": {"containers": [container]}}, subresource="resize", patch_type="strategic")
    pods.evict("web", dry_run=True)
    is_spared = pods.find("web") is not None
    pods.evict("web")
    cpu = resized["spec"]["containers"][0]["resources"]["requests"]["cpu"]
    return [deployments.get("web")["spec"]["replicas"], cpu, is_spared, pods.find("web") is None]


def review(cx):
    token = Api(ACCOUNTS, cx.namespace).request_token("errand", audiences=["harbour"], expiration=timedelta(minutes=10))
    reading = {"resourceAttributes": {"verb": "get", "resource": "pods", "namespace": cx.namespace}}
    return [
        round((token.expires_at - cx.now().timestamp()) / 600),
        reviews.token(token.handle, audiences=["harbour"])["user"]["username"].rpartition(":")[2],
        reviews.token(token.handle)["authenticated"],
        reviews.access({"groups": ["system:masters"]} | reading)["allowed"],
        reviews.local_access({"user": "nobody"} | reading)["allowed"],
        reviews.self_access(reading)["allowed"],
    ]


def abroad(cx):
    edge = Cluster(secrets.read(cx.namespace, "edge", "value"), timeout=timedelta(minutes=1))
    maps = Api(CONFIG_MAPS, cx.config.abroad, cluster=edge)
    maps.create({"metadata": {"name": "postcard"}, "data": {"a": "1"}})
    data = maps.get("postcard")["data"]
    maps.delete("postcard")
    word = secrets.read(cx.config.abroad, "far", "word", cluster=edge).reveal().decode()
    return [
        data,
        maps.find("postcard") is None,
        word,
        reason_of(lambda: Api(CONFIG_MAPS, cx.config.abroad).get("postcard")),
    ]


def compute(cx):
    password = secrets.read(cx.namespace, "given", "password")
    document = secrets.read(cx.namespace, "given", "document")
    port = document.json_field("/port", yaml=True, any_type=True)
    url = secrets.join("db://app:", Part(handle=password, encoding="url"), "@db:", port)
    Api(SECRETS, cx.namespace).create({"metadata": {"name": "joined"}}, fill=[Fill("/data/url", url)])
    tls = Tls(roots=secrets.read(cx.namespace, "given", "tls.crt"))
    http.send("POST", cx.config.web, body=password.encode("base64"), tls=tls)
    whole = secrets.fingerprint(cx.namespace, "given")
    part = secrets.fingerprint(cx.namespace, "given", keys=["password"])
    return [
        secrets.keys(cx.namespace, "given"),
        document.keys("/users", yaml=True),
        [whole.has_changed_since(earlier) for earlier in (whole, part, "other-key")],
        password.digest("sha256").reveal().hex(),
        password.hmac("sha1", "message").reveal().hex(),
    ]


def certify(cx):
    ca = secrets.read_identity(cx.namespace, "given")
    requests = Api(REQUESTS)
    request = requests.get(cx.namespace)
    request["status"] = {"conditions": [{"type": "Approved", "status": "True"}]}
    approved = requests.update(request, subresource="approval")
    csr = b64decode(request["spec"]["request"])
    name = pki.signing_request(csr).common_name
    chain = pki.issue_for(csr, ca, common_name=name, usages=["server"], validity_seconds=600)
    return [
        conditions.is_true(approved, "Approved"),
        [certificate.subject for certificate in pki.certificates(chain)],
        pki.public_key(ca.key).jwk["kty"],
        len(ca.key.sign("ES256", "message").reveal()),
    ]
