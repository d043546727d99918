"""Modules, the helpers, and the fake host's values."""

import json
import unittest
from datetime import timedelta

import oarlock
from oarlock import (
    CONFIG_MAPS,
    SECRETS,
    Api,
    Change,
    Controller,
    Fill,
    HostError,
    Key,
    KubeRule,
    Module,
    Part,
    Reconciler,
    Timer,
    Trigger,
    Watch,
    conditions,
    names,
    pki,
    secrets,
    testing,
)

HOLD = "example.com/hold"
maps = Api(CONFIG_MAPS, "a")


def module(**parts):
    return oarlock.ModulePlugin(name="x", version="1", config=dict, describe=lambda _: Module(**parts))


class WithHost(unittest.TestCase):
    def setUp(self):
        self.host = self.enterContext(testing.FakeHost())


class ModuleTest(WithHost):
    def test_each_controller_timer_filter_and_map_is_reached_by_its_name(self):
        finalize = KubeRule(CONFIG_MAPS, ["finalize"], finalizers=[HOLD])
        mapped = Watch(SECRETS, trigger=Trigger("map"))
        first = Reconciler(
            Controller(Watch(CONFIG_MAPS), watches=[mapped], needs=[finalize], records_events=True),
            lambda found, cx: cx.event("First", found["metadata"]["name"]),
            filter=lambda change, _: change.changes(lambda found: found["data"]),
            map=lambda change, config: [Key(config["target"])],
        )
        second = Reconciler(
            Controller(Watch(CONFIG_MAPS), records_events=True),
            self.fail,
            deleted=lambda cx: cx.event("Second", cx.name),
        )
        timer = Timer(timedelta(minutes=1), lambda cx: timedelta(seconds=cx.config["pause"]))
        plugin = module(controllers={"first": first, "second": second}, timers={"tick": timer})

        description = self.host.describe(plugin)
        self.assertEqual([one.get("finalizers") for one in description["controllers"]], [[HOLD], None])
        self.assertEqual([one["primary"].get("filter") for one in description["controllers"]], [True, None])
        self.assertEqual([rule["resources"] for rule in description["needs"]["kube"]], [["events"], ["configmaps"]])
        maps.create({"metadata": {"name": "here"}})
        self.host.run_controller(plugin, "first", maps, "here")
        self.host.run_controller(plugin, "second", maps, "gone")
        self.assertEqual(
            [(one["reason"], one["message"]) for one in self.host.events], [("First", "here"), ("Second", "gone")]
        )
        self.assertRaisesRegex(ValueError, "2 controllers", self.host.reconcile, plugin, maps, "here")
        self.assertEqual(self.host.run_timer(plugin, "tick", pause=3), timedelta(seconds=3))
        self.assertRaisesRegex(
            oarlock.PermanentError, "no timer 'tock': it has tick", self.host.run_timer, plugin, "tock"
        )
        olds = [None, {"data": 1}, {"data": 2}]
        self.assertEqual([self.host.run_filter(plugin, "first", old, {"data": 2}) for old in olds], [True, True, False])
        self.assertEqual(self.host.run_map(plugin, "first", Change(SECRETS, None, {}), target="t"), [Key("t")])

    def test_a_result_that_would_pass_in_silence_is_an_error(self):
        async def later():
            pass

        hidden = Reconciler(Controller(Watch(CONFIG_MAPS)), lambda *_: later(), filter=lambda *_: None)
        plugin = module(controllers={"only": hidden})
        maps.create({"metadata": {"name": "here"}})
        self.assertRaisesRegex(TypeError, "`async def later` cannot run", self.host.reconcile, plugin, maps, "here")
        self.assertRaisesRegex(TypeError, "True or False", self.host.run_filter, plugin, "only", None, {})


class HelperTest(WithHost):
    def test_a_finalizer_comes_before_apply_and_goes_after_a_finished_cleanup(self):
        seen = []

        def step(cleanup):
            return maps.with_finalizer(
                maps.get("one"), HOLD, lambda found: seen.append(found["metadata"]["finalizers"]), cleanup
            )

        maps.create({"metadata": {"name": "one"}})
        step(self.fail)
        maps.delete("one")
        self.assertEqual(step(lambda _: timedelta(0)), timedelta(0))
        self.assertRaises(ZeroDivisionError, step, lambda _: 1 / 0)
        step(lambda _: None)
        self.assertEqual((seen, maps.find("one")), ([[HOLD]], None))

    def test_a_conditions_time_moves_only_with_its_status_and_others_are_kept(self):
        foreign = {"type": "Other", "status": "Maybe", "future": [1]}
        found = {"metadata": {"generation": 1}, "status": {"conditions": [foreign]}}
        for holds, reason, is_change, hour in [
            (False, "A", True, 1),
            (False, "A", False, 1),
            (False, "B", True, 1),
            (None, "B", True, 4),
        ]:
            self.host.now += timedelta(hours=1)
            self.assertEqual(conditions.set(found, "Ready", holds, reason, "€" * 20_000), is_change)
            self.assertEqual(conditions.get(found, "Ready")["lastTransitionTime"], f"2030-01-01T0{hour}:00:00Z")
        ready = conditions.get(found, "Ready")
        self.assertEqual(
            (ready["status"], ready["observedGeneration"], len(ready["message"])), ("Unknown", 1, 32_768 // 3)
        )
        self.assertEqual([conditions.remove(found, "Ready") for _ in range(2)], [True, False])
        self.assertEqual(found["status"], {"conditions": [foreign]})

    def test_each_kind_of_name_has_its_own_letters_and_length(self):
        checks = [
            names.is_dns_label,
            names.is_dns_subdomain,
            names.is_label_key,
            names.is_label_value,
            names.is_data_key,
        ]
        cases = {"a-1": "yyyyy", "a.b": "nyyyy", "A_b": "nnyyy", "a.io/B": "nnynn", "-a": "nnnny", "": "nnnyn"}
        for text, expected in (cases | {"..a": "nnnnn", "a\n": "nnnnn", "/a": "nnnnn", "a" * 64: "nynny"}).items():
            self.assertEqual("".join("ny"[check(text)] for check in checks), expected, text)


class ClusterTest(WithHost):
    def test_a_test_stores_the_preferred_version_of_a_kind(self):
        deployments = oarlock.Kind.preferred("apps", "deployments")
        stored = self.host.put(deployments, {"metadata": {"namespace": "a", "name": "web"}})
        self.assertEqual(stored["apiVersion"], "apps/v1")

    def test_another_cluster_has_objects_of_its_own(self):
        edge = oarlock.Cluster(secrets.from_bytes(b"edge"), context="far")
        sent = Api(CONFIG_MAPS, "a", cluster=edge).create({"metadata": {"name": "postcard"}})
        self.assertEqual(self.host.remote(b"edge", "far").objects(CONFIG_MAPS), [sent])
        self.assertEqual(self.host.objects(CONFIG_MAPS), [])

    def test_a_timeout_is_sent_in_milliseconds(self):
        queries = []

        def discover(query):
            queries.append(json.loads(query))
            return '{"kinds": [], "unavailable": []}'

        self.host.answers["kube.discover"] = discover
        oarlock.discovery.find(cluster=oarlock.Cluster(oarlock.Handle(0), timeout=timedelta(seconds=2)))
        self.assertEqual(queries, [{"cluster": {"kubeconfig": 0, "timeoutMs": 2000}}])


class ValueTest(WithHost):
    def store(self, **values):
        secret = {"metadata": {"name": "given"}}
        for key, value in values.items():
            oarlock.objects.set_secret_value(secret, key, value)
        Api(SECRETS, "a").apply(secret)

    def test_values_are_read_taken_apart_joined_and_stored(self):
        self.store(word=" p@ss\n", document='{"Db": {"port": 5432, "a/b": "aGk="}}')
        word, document = (secrets.read("a", "given", key) for key in ("word", "document"))
        port = document.json_field("/db/port", ignore_case=True, any_type=True)
        joined = secrets.join(Part(handle=word, trim=True, encoding="url"), ":", port)
        stored = Api(SECRETS, "a").create({"metadata": {"name": "url"}}, fill=[Fill("/data/url", joined)])
        self.assertEqual(oarlock.objects.secret_value(stored, "url"), b"p%40ss:5432")
        self.assertEqual((secrets.keys("a", "given"), document.keys("/Db")), (["document", "word"], ["a/b", "port"]))
        self.assertEqual(document.json_field("/Db/a~1b").base64_decode().reveal(), b"hi")
        self.assertRaisesRegex(HostError, "NotFound", document.json_field, "/Db/port")
        self.assertRaisesRegex(HostError, "NotFound", secrets.read, "a", "given", "other")
        self.assertRaisesRegex(HostError, "Invalid", secrets.join, word.digest("sha256"))
        self.assertEqual(
            secrets.from_bytes(b"p@ss").hmac("sha1", "message").encode("hex").reveal(),
            b"d569db14f29bfabf5de9c9e5fd72e3be774e6402",
        )

    def test_a_fingerprint_follows_the_keys_that_count(self):
        self.store(a="1", b="1")
        whole, part = secrets.fingerprint("a", "given"), secrets.fingerprint("a", "given", keys=["a"])
        self.store(a="1", b="2")
        self.assertIs(secrets.fingerprint("a", "given").has_changed_since(whole), True)
        self.assertIs(secrets.fingerprint("a", "given", keys=["a"]).has_changed_since(part), False)

    def test_certificates_follow_the_clock(self):
        now = int(self.host.now.timestamp())
        self.store(crt=testing.certificate(subject="CN=ca", is_ca=True, not_after=now + 60), key="any")
        ca = secrets.read_identity("a", "given", "crt", "key")
        csr = testing.signing_request(common_name="web")
        request = {"common_name": pki.signing_request(csr).common_name, "usages": ["server"], "validity_seconds": 9}
        leaf, issuer = pki.certificates(pki.issue_for(csr, ca, **request))
        self.assertEqual((leaf.subject, leaf.issuer, leaf.not_after, issuer.is_ca), ("CN=web", "CN=ca", now + 9, True))
        self.host.now += timedelta(hours=1)
        self.assertRaisesRegex(HostError, "expired", pki.issue, pki.generate_key("ecdsa-p256"), ca, **request)

    def test_servers_get_the_values_behind_handles(self):
        word = secrets.from_bytes(b"sesame")
        self.host.on_http(lambda request, body: (201, request["headers"][0]["value"].encode() + body))
        response = oarlock.http.send("POST", "/", headers={"x": ("open ", word)}, body=word)
        self.assertEqual((response.status, response.body.reveal()), (201, b"open sesamesesame"))
        self.host.on_render(lambda name, document: f"{name} {document}")
        rendered = oarlock.render.render("script", {"a": [""]}, [Fill("/a/0", word)])
        self.assertEqual(rendered.data.reveal(), b"script {'a': ['sesame']}")
        self.assertRaisesRegex(HostError, "nothing at /b", oarlock.render.render, "script", {}, [Fill("/b", word)])
        self.host.on_etcd(lambda _, request: {"changed": request["key"] == "/a"})
        self.assertEqual([oarlock.etcd.Client("any").delete(key) for key in ("/a", "/b")], [True, False])
