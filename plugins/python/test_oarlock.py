import json
import sys
import unittest

from oarlock import Api, Controller, ControllerPlugin, HostError, Kind, Reason, Trigger, Watch, secrets
from oarlock.testing import FakeHost

MAPS = Kind("v1", "configmaps")
maps = Api(MAPS, "a")


def controller(reconcile, watches=(), **more):
    def describe(_):
        return Controller(Watch(MAPS), watches=watches)

    return ControllerPlugin(name="x", version="1", config=dict, describe=describe, reconcile=reconcile, **more)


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
                outcome = json.loads(controller(reconcile).on_reconcile('{"config": null, "name": "n", "object": {}}'))
                self.assertEqual((outcome["result"], outcome["permanent"]), ("error", False))
                self.assertIn(message, outcome["message"])

    def test_a_map_trigger_needs_a_map_function(self):
        with self.assertRaisesRegex(ValueError, "`map` function"):
            controller(print, [Watch(MAPS, trigger=Trigger("map"))]).on_describe("{}")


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

    def test_an_absent_object_counts_as_deleted(self):
        self.host.reconcile(controller(self.fail, deleted=lambda cx: cx.event("Gone", cx.name)), maps, "two")
        self.assertEqual(self.host.events, [{"reason": "Gone", "message": "two", "warning": False}])

    def test_what_it_cannot_do_fails_until_it_is_given_an_answer(self):
        self.assertRaises(NotImplementedError, maps.list, label_selector="a=b")
        self.assertRaises(NotImplementedError, secrets.read, "a", "login", "password")
        self.host.answers["secrets.read"] = lambda *_: 7
        self.assertEqual(secrets.read("a", "login", "password").id, 7)
