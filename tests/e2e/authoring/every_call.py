"""A controller that calls every function of the Python wrapper, and checks what the host answers."""

import logging
import random
import secrets as tokens
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import fleet
import harbour
import yaml

import oarlock
from oarlock import Api, Fill, Identity, Kind, KubeRule, Reason, Tls, Trigger, Watch, etcd, http, pki, secrets

MAPS, SECRETS, ACCOUNTS = Kind("v1", "configmaps"), Kind("v1", "secrets"), Kind("v1", "serviceaccounts")
FINALIZER = "example.com/hold"
log = logging.getLogger(__name__)
random.random()  # Leaves a seeded generator in the snapshot.


@dataclass
class Config:
    url: str
    endpoint: str
    peer: str


def describe(config):
    members = ["member-list", "member-add", "member-promote", "member-remove", "status", "move-leader"]
    members += ["compact", "defragment", "alarm-disarm"]
    return oarlock.Controller(
        Watch(MAPS, label_selector="job", on_change_of=["/data"]),
        watches=[
            Watch(ACCOUNTS, metadata_only=True, trigger=Trigger("map")),
            Watch(MAPS, label_selector="input", names=["source"], trigger=Trigger("index", path="/data/input")),
            Watch(MAPS, label_selector="for", trigger=Trigger("label", key="for")),
        ],
        needs=[
            KubeRule(MAPS, ["get", "list", "create", "patch", "delete", "finalize"], finalizers=[FINALIZER]),
            KubeRule(SECRETS, ["get", "create"], reveal=["json"]),
            oarlock.PkiRule(operations=["generate", "self-sign", "issue"], issuers=["{namespace}/given"]),
            oarlock.EtcdRule(
                endpoints=[config.endpoint], operations=[*members, "get", "range", "put", "delete", "compare-and-swap"]
            ),
            oarlock.HttpRule(urls=[config.url], methods=["POST"], secrets=["{namespace}/given"], reveal=True),
            oarlock.RenderRule(renderers=["cloud-config"]),
        ],
        records_events=True,
        resync=timedelta(hours=1),
    )


@contextmanager
def fails(reason) -> Iterator[None]:
    try:
        yield
    except oarlock.HostError as error:
        assert error.reason == reason, error
    else:
        raise AssertionError(f"expected {reason}")


def use_kube(cx):
    maps = Api(MAPS, cx.namespace)
    body = {"metadata": cx.owned_metadata("made"), "data": {"a": "1"}}
    uid = maps.create(body)["metadata"]["uid"]
    with fails(Reason.ALREADY_EXISTS):
        maps.create(body)
    assert maps.apply(body | {"data": {"a": "2"}}, force=True, manager_suffix="x")["data"] == {"a": "2"}
    maps.patch("made", [{"op": "add", "path": "/data/b", "value": "é"}], patch_type="json")
    assert [found["data"] for found in maps.list(field_selector="metadata.name=made")] == [{"a": "2", "b": "é"}]
    maps.add_finalizer("made", FINALIZER, uid=uid)
    maps.delete("made", uid=uid, propagation="Background")
    assert maps.get("made", live=True)["metadata"]["finalizers"] == [FINALIZER]
    maps.remove_finalizer("made", FINALIZER)
    assert maps.find("made", live=True) is None
    with fails(Reason.DENIED):
        Api(Kind("apps/v1", "deployments"), cx.namespace).get("any")
    cx.event("Tried", "every call", warning=True)


def use_secrets(cx):
    assert (
        secrets.read(cx.namespace, "given", "json").json_field("/A", ignore_case=True).base64_decode().reveal() == b"hi"
    )
    assert secrets.from_bytes(b"\0\xff").length() == 2
    with fails(Reason.DENIED):
        secrets.read(cx.namespace, "given", "key").reveal()


def use_pki_and_render(cx):
    key = pki.generate_key("ecdsa-p256")
    certificate = pki.self_sign(key, common_name="own", validity_seconds=600)
    [facts] = pki.certificates(certificate)
    assert facts.is_ca and facts.subject == "CN=own" and facts.not_before < time.time() < facts.not_after
    document = {"version": "etcdadm.oarlock.dev/v1", "role": "init", "etcd": {"builtin": True}}
    document["ca"] = {"certificate": "", "key": ""}
    rendered = oarlock.render.render(
        "cloud-config", document, [Fill("/ca/certificate", certificate), Fill("/ca/key", key)]
    )
    assert rendered.format == "cloud-config"
    Api(SECRETS, cx.namespace).create({"metadata": {"name": "rendered"}}, fill=[Fill("/data/value", rendered.data)])


def use_etcd(cx, ca):
    key = pki.generate_key("ecdsa-p256")
    leaf = pki.issue(key, ca, common_name="client", usages=["client"], validity_seconds=600)
    client = etcd.Client(
        cx.config.endpoint, Tls(roots=ca.certificate, identity=Identity(leaf, key)), timedelta(seconds=20)
    )
    client.put("/a", b"\xff")
    entry = client.get("/a")
    assert entry.value == b"\xff"
    assert client.compare_and_swap("/b", 0, b"new") and not client.compare_and_swap("/b", 0, b"again")
    assert client.range("/", limit=1) == ([entry], True)
    assert client.delete("/a") and client.get("/a") is None
    assert client.compact(client.status().revision) and not client.disarm("NOSPACE")
    client.defragment()
    [member] = client.members()
    client.move_leader(member.id)
    assert client.status().leader_id == member.id
    learner = client.add_learner([cx.config.peer])
    assert learner.is_learner and learner.peer_urls == [cx.config.peer]
    with fails(Reason.FAILED_PRECONDITION):
        client.promote(learner.id)
    client.remove(learner.id)
    assert client.members() == [member]


def use_packages():
    # The build imports this ahead of time.
    import colorsys

    assert colorsys.rgb_to_hsv(1, 0, 0) == (0, 1, 1)
    assert yaml.safe_load("a: [1]") == {"a": [1]} and not yaml.__with_libyaml__


def use_http(cx, ca):
    word = secrets.read(cx.namespace, "given", "word")
    headers = {"x-plain": "text", "x-token": ("Bearer ", word)}
    tls = Tls(roots=ca.certificate)
    response = http.send("POST", cx.config.url, body=b"ping", headers=headers, basic_auth=("me", word), tls=tls)
    assert (response.status, response.body.reveal()) == (201, b"pong")
    assert ("content-length", "4") in response.headers


def reconcile(job, cx):
    match job["data"]["do"]:
        case "everything":
            ca = Identity(secrets.read(cx.namespace, "given", "ca"), secrets.read(cx.namespace, "given", "key"))
            use_packages()
            use_kube(cx)
            use_secrets(cx)
            use_pki_and_render(cx)
            use_etcd(cx, ca)
            use_http(cx, ca)
            oarlock.telemetry.count("python_calls", 2, kind="all")
            oarlock.telemetry.gauge("python_level", 1.5, kind="all")
            oarlock.telemetry.object_gauge("python_depth", 3, kind="all")
            raise oarlock.PermanentError("every call worked")
        case "raise":
            log.warning("drew %s %s %s %s", random.random(), tokens.token_hex(), uuid.uuid4(), datetime.now(UTC))
            Api(MAPS, cx.namespace).find("absent")
            return job["missing"]
        case "requeue":
            log.info("requeued \ud800")
            return timedelta(milliseconds=200)
    log.info("idle")
    return None


guide = oarlock.ControllerPlugin(
    name="every-call",
    version="1",
    config=Config,
    describe=describe,
    reconcile=reconcile,
    deleted=lambda cx: log.info("gone"),
    map=lambda change, _: [
        oarlock.Key(name="idle", namespace=state["metadata"]["namespace"]) for state in change.states
    ],
)


def beside(other):
    """Lets one component be all four, since each takes long to compile. The configuration chooses."""

    def configure(**fields):
        if "abroad" in fields:
            return fleet.Config(**fields)
        if "longest" in fields:
            return harbour.Config(**fields)
        return (guide if "url" in fields else other).config(**fields)

    def chosen(config):
        return {Config: guide, fleet.Config: fleet, harbour.Config: harbour}.get(type(config), other)

    return replace(
        guide,
        config=configure,
        describe=lambda config: chosen(config).describe(config),
        reconcile=lambda found, cx: chosen(cx.config).reconcile(found, cx),
        crds=[fleet.BOATS, harbour.OLD_CANOES, harbour.CANOES],
    )
