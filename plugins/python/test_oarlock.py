import json
import sys
import unittest
from dataclasses import dataclass, replace

import oarlock
from oarlock import Api, Controller, ControllerPlugin, HostError, Kind, Reason, Trigger, Watch, _exports, secrets
from oarlock.testing import FakeHost

MAPS = Kind("v1", "configmaps")
maps = Api(MAPS, "a")


def controller(reconcile, description=None, **more):
    def describe(_):
        return description or Controller(Watch(MAPS))

    return ControllerPlugin(name="x", version="1", config=dict, describe=describe, reconcile=reconcile, **more)


def outcome_of(reconcile):
    return json.loads(_exports.reconcile(controller(reconcile), '{"config": null, "name": "n", "object": {}}'))


def described(description):
    return json.loads(_exports.describe_controller(controller(print, description), "{}"))


class PluginTest(unittest.TestCase):
    def test_whatever_goes_wrong_in_a_reconcile_is_a_retried_error(self):
        def not_text(*_):
            raise ValueError("\ud800")

        for reconcile, message in [
            (lambda *_: 30, "None or a timedelta"),
            (lambda *_: sys.exit(1), "SystemExit"),
            (not_text, "ValueError: \\ud800"),
        ]:
            with self.subTest(message), self.assertLogs("oarlock", "ERROR"):
                outcome = outcome_of(reconcile)
                self.assertEqual((outcome["result"], outcome["permanent"]), ("error", False))
                self.assertIn(message, outcome["message"])

    def test_a_wrong_setting_is_named_as_a_field(self):
        @dataclass
        class Config:
            name: str
            suffix: str = "!"

        plugin = replace(controller(print), config=Config)
        for config, cause in [
            ('{"nmae": "a"}', "^unknown field `nmae`, expected `name`, `suffix`$"),
            ('{"suffix": "?"}', "^missing field `name`$"),
        ]:
            self.assertRaisesRegex(oarlock.PermanentError, cause, _exports.describe_controller, plugin, config)

    def test_a_map_trigger_needs_a_map_function(self):
        mapped = Watch(MAPS, trigger=Trigger("map"))
        for description in [Controller(mapped), Controller(Watch(MAPS), watches=[mapped])]:
            self.assertRaisesRegex(ValueError, "`map` function", described, description)

    def test_a_failed_host_call_is_retried_with_no_traceback(self):
        with FakeHost(), self.assertNoLogs("oarlock"):
            outcome = outcome_of(lambda *_: maps.get("absent"))
        self.assertEqual((outcome["result"], outcome["permanent"]), ("error", False))

    def test_a_description_has_no_defaults_and_leaves_the_needs_of_watches_to_the_host(self):
        owned = Watch(MAPS, names=["{name}-copy"], indexes=[])
        one = Watch(MAPS, name="one", field_selector="a=b")
        description = described(Controller(Watch(MAPS), owns=[owned], watches=[one]))
        read = {"apiVersion": "v1", "plural": "configmaps", "access": "read"}
        watches = [
            read | {"access": "own", "names": ["{name}-copy"]},
            read | {"names": ["one"], "fieldSelector": "a=b,metadata.name=one"},
        ]
        self.assertEqual(description, {"name": "x", "version": "1", "primary": read, "watches": watches, "needs": {}})

    def test_a_value_that_would_trap_raises_before_it_reaches_the_host(self):
        for error, function, *arguments in [
            (TypeError, Kind, "v1", None),
            (TypeError, Api, MAPS, 1),
            (TypeError, maps.get, None),
            (TypeError, maps.apply, {"metadata": {"name": 1}}),
            (TypeError, maps.patch, None, {}),
            (TypeError, maps.add_finalizer, None, "hold"),
            (ValueError, maps.delete, "\ud800"),
            (TypeError, secrets.read, None, "login", "password"),
            (TypeError, secrets.from_bytes, "text"),
            (TypeError, oarlock.Handle(1).json_field, 0),
            (TypeError, lambda: oarlock.http.send("POST", "/", body="text")),
            (TypeError, oarlock.render.render, None, {}),
            (TypeError, oarlock.telemetry.count, "tries", 1.5),
            (ValueError, oarlock.telemetry.count, "tries", 2**64),
            (TypeError, oarlock.telemetry.gauge, None, 1),
        ]:
            with self.subTest(function=function, arguments=ascii(arguments)):
                self.assertRaises(error, function, *arguments)


class FakeHostTest(unittest.TestCase):
    def setUp(self):
        self.host = self.enterContext(FakeHost())
        maps.create({"metadata": {"name": "one"}, "data": {"a": "1", "b": "2"}})

    def test_a_name_is_taken_only_in_its_namespace(self):
        with self.assertRaises(HostError) as raised:
            maps.create({"metadata": {"name": "one"}})
        self.assertEqual(raised.exception.reason, Reason.ALREADY_EXISTS)
        Api(MAPS, "b").create({"metadata": {"name": "one"}})
        self.assertEqual((len(maps.list()), len(Api(MAPS).list())), (1, 2))

    def test_a_patch_merges(self):
        self.assertEqual(maps.patch("one", {"data": {"a": None, "c": "3"}})["data"], {"b": "2", "c": "3"})

    def test_a_finalizer_holds_a_deletion(self):
        maps.add_finalizer("one", "hold")
        maps.delete("one")
        self.assertIn("deletionTimestamp", maps.get("one")["metadata"])
        maps.remove_finalizer("one", "hold")
        self.assertIsNone(maps.find("one"))

    def test_a_delete_keeps_an_object_with_another_uid(self):
        self.assertRaisesRegex(HostError, "Conflict", maps.delete, "one", uid="another")
        maps.delete("one", uid=maps.get("one")["metadata"]["uid"])
        self.assertIsNone(maps.find("one"))

    def test_a_refused_write_stores_nothing(self):
        fill = [oarlock.Fill("/data/a", secrets.from_bytes(b"hidden"))]
        self.assertRaisesRegex(HostError, "Denied", maps.create, {"metadata": {"name": "two"}}, fill=fill)
        self.assertRaisesRegex(HostError, "Invalid", maps.create, {"metadata": {"name": "Two"}})
        self.assertEqual(len(maps.list()), 1)

    def test_a_setting_may_have_any_name_and_an_event_any_text(self):
        self.host.reconcile(controller(lambda _, cx: cx.event("Named", cx.config["name"])), maps, "one", name="\ud800")
        self.assertEqual(self.host.events[0]["message"], "\\ud800")

    def test_an_absent_object_counts_as_deleted(self):
        self.host.reconcile(controller(self.fail, deleted=lambda cx: cx.event("Gone", cx.name)), maps, "two")
        self.assertEqual(self.host.events, [{"reason": "Gone", "message": "two", "warning": False}])

    def test_what_it_cannot_do_fails_until_it_is_given_an_answer(self):
        self.assertRaisesRegex(NotImplementedError, "on_review", oarlock.reviews.access, {"user": "a"})
        self.assertRaisesRegex(NotImplementedError, "on_http", oarlock.http.send, "GET", "/")
        self.host.answers["secrets.read"] = lambda *_: 7
        self.assertEqual(secrets.read("a", "login", "password").id, 7)
