"""Admission hooks and conversions, on the fake host."""

import json
from dataclasses import replace

import oarlock
from oarlock import (
    CONFIG_MAPS,
    SECRETS,
    Api,
    Controller,
    Conversion,
    Denial,
    HostError,
    Kind,
    Mutator,
    Spoke,
    User,
    Validator,
    Watch,
    _exports,
)
from oarlock.testing import Verdict, Write
from test_sdk import WithHost, maps, module

NOTE = {"metadata": {"namespace": "a", "name": "note"}, "data": {"a": "1"}}
V1, V2, V3 = (Kind(f"example.com/v{number}", "boats") for number in (1, 2, 3))


def refuse(*_):
    raise Denial("no")


def renaming(old, new):
    def rename(boat):
        boat["spec"][new] = boat["spec"].pop(old)
        return boat

    return rename


def boat(kind, **spec):
    return {"apiVersion": kind.api_version, "metadata": {"name": "skiff"}, "spec": spec}


FIRST = Spoke(V1, to_hub=renaming("size", "length"), from_hub=renaming("length", "size"))
THIRD = Spoke(V3, to_hub=renaming("metres", "length"), from_hub=renaming("length", "metres"))


class DescriptionTest(WithHost):
    def test_a_module_may_have_only_webhooks(self):
        hooks = {
            "fill": Mutator([CONFIG_MAPS], refuse),
            "keep": Validator([V1], refuse, operations=["delete"], label_selector="kept"),
        }
        description = self.host.describe(module(hooks=hooks, conversions=[Conversion(V2, [FIRST])]))
        fill = {"name": "fill", "resources": [{"apiVersion": "v1", "plural": "configmaps"}], "mutating": True}
        keep = {"name": "keep", "resources": [{"apiVersion": "example.com/v1", "plural": "boats"}]}
        self.assertEqual(
            description["admission"],
            [fill | {"operations": ["create", "update"]}, keep | {"operations": ["delete"], "labelSelector": "kept"}],
        )
        self.assertEqual(
            description["conversions"], [{"group": "example.com", "plural": "boats", "versions": ["v2", "v1"]}]
        )

    def test_a_single_controller_may_have_webhooks_and_else_names_none(self):
        plain = oarlock.ControllerPlugin(
            name="x", version="1", config=dict, describe=lambda _: Controller(Watch(V2)), reconcile=self.fail
        )
        self.assertEqual(self.host.describe(plain).keys(), {"name", "version", "primary", "needs"})
        plugin = replace(plain, hooks={"no": Validator([V2], refuse)}, conversions=[Conversion(V2, [FIRST])])
        self.assertEqual(self.host.run_hook(plugin, "no", Write(boat(V2))).denial, "no")
        self.assertEqual(self.host.run_conversion(plugin, boat(V1, size=1), V2), boat(V2, length=1))


class AdmissionTest(WithHost):
    def ask(self, hook, write=None, **config):
        return self.host.run_hook(module(hooks={"only": hook}), "only", write or Write(NOTE), **config)

    def test_a_hook_learns_all_about_the_write(self):
        seen = []
        hook = Validator([V1, CONFIG_MAPS], lambda *given: seen.append(given), operations=["update", "delete"])
        old = NOTE | {"data": {}}
        self.ask(hook, Write(NOTE, old=old, kind=CONFIG_MAPS, username="ann", groups=["crew"], dry_run=True), most=3)
        self.ask(hook, Write(old=old))
        expected = oarlock.Admission(
            config={"most": 3},
            operation="update",
            kind=CONFIG_MAPS,
            namespace="a",
            name="note",
            old_object=old,
            user=User(username="ann", uid="", groups=["crew"], extra={}),
            dry_run=True,
        )
        self.assertEqual(seen[0], (NOTE, expected))
        self.assertEqual((seen[1][0], seen[1][1].operation), (old, "delete"))

    def test_a_denial_keeps_the_warnings_and_drops_the_changes(self):
        def run(found, request):
            found["data"].clear()
            request.warn("odd \ud800")
            raise Denial("never \ud800")

        self.assertEqual(self.ask(Mutator([CONFIG_MAPS], run)), Verdict(NOTE, "never \\ud800", ["odd \\ud800"]))

    def test_a_mutator_changes_or_returns_the_object(self):
        for run in [lambda found, _: found.update(data={}), lambda found, _: found | {"data": {}}]:
            self.assertEqual(self.ask(Mutator([CONFIG_MAPS], run)), Verdict(NOTE | {"data": {}}))

    def test_only_a_changed_object_is_sent(self):
        def reply(hook):
            found = {"metadata": {}, "on": 1, "serial": 2**53 + 1}
            request = {"hook": "only", "operation": "create", "apiVersion": "v1", "plural": "any", "object": found}
            return json.loads(_exports.admit(module(hooks={"only": hook}), json.dumps(request)))

        self.assertEqual(reply(Mutator([V1], lambda found, _: dict(found))), {})
        self.assertEqual(reply(Validator([V1], lambda found, _: found.clear())), {})
        changed = reply(Mutator([V1], lambda found, _: found.update(on=True)))["object"]
        self.assertIs(changed["on"], True)
        self.assertEqual(changed["serial"], 2**53 + 1)

    def test_an_exception_or_a_doubtful_result_fails_the_hook(self):
        async def later(*_):
            pass

        self.assertRaises(KeyError, self.ask, Validator([V1], lambda found, _: found["spec"]))
        self.assertRaisesRegex(TypeError, "raise Denial", self.ask, Validator([V1], lambda *_: False))
        self.assertRaisesRegex(TypeError, "whole object", self.ask, Mutator([V1], lambda found, _: found["data"]))
        self.assertRaisesRegex(TypeError, "`async def later`", self.ask, Validator([V1], lambda *_: later()))
        self.assertRaisesRegex(TypeError, "`async def later`", Mutator, [V1], later)
        on_delete = Mutator([V1], lambda found, _: found.clear(), operations=["delete"])
        self.assertRaisesRegex(TypeError, "being deleted", self.ask, on_delete, Write(old=NOTE))
        self.assertRaisesRegex(ValueError, "no hook 'x': it has none", self.host.run_hook, module(), "x", Write(NOTE))

    def test_a_hook_is_asked_only_about_what_it_declares(self):
        hook = Validator([CONFIG_MAPS], refuse, label_selector="kept")
        kept = {"metadata": {"name": "note", "labels": {"kept": ""}}}
        writes = [Write(kept), Write(NOTE, old=kept), Write(NOTE), Write(old=kept), Write(kept, kind=SECRETS)]
        self.assertEqual([self.ask(hook, write).denial for write in writes], ["no", "no", None, None, None])

    def test_a_hook_reads_but_cannot_write_or_see_a_secrets_values(self):
        maps.create(NOTE)
        read = Validator([V1], lambda _, request: request.warn(maps.get("note")["data"]["a"]))
        self.assertEqual(self.ask(read).warnings, ["1"])
        self.assertRaisesRegex(HostError, "Denied", self.ask, Validator([V1], lambda *_: maps.delete("note")))
        maps.delete("note")
        keys = Validator([SECRETS], lambda found, request: request.warn(f"{found.get('data')} {found['hiddenKeys']}"))
        self.assertEqual(self.ask(keys).warnings, ["None ['a']"])


class ConversionTest(WithHost):
    def convert(self, spokes, found, to):
        return self.host.run_conversion(module(conversions=[Conversion(V2, spokes)]), found, to)

    def test_each_version_becomes_each_other_by_way_of_the_hub(self):
        big = 2**63 - 1
        boats = {V1: boat(V1, size=big), V2: boat(V2, length=big), V3: boat(V3, metres=big)}
        for found in boats.values():
            self.assertEqual({to: self.convert([FIRST, THIRD], found, to) for to in boats}, boats)

    def test_the_metadata_must_be_the_originals(self):
        for metadata in ({}, {"name": "yawl"}, {"name": "skiff", "namespace": "bay"}):
            careless = replace(FIRST, to_hub=lambda found, metadata=metadata: found | {"metadata": metadata})
            self.assertRaisesRegex(ValueError, "another name or none", self.convert, [careless], boat(V1), V2)

    def test_a_part_of_an_object_needs_no_name_and_no_spec(self):
        part = {"apiVersion": V1.api_version, "metadata": {}}
        converted = self.convert([replace(FIRST, to_hub=lambda found: found)], part, V2)
        self.assertEqual(converted, {"apiVersion": V2.api_version, "metadata": {}})

    def test_a_mistake_fails_the_conversion(self):
        old = boat(V1, size=1)
        self.assertRaisesRegex(oarlock.PermanentError, "no spoke for example.com/v3", self.convert, [FIRST], old, V3)
        oars = Kind("example.com/v2", "oars")
        self.assertRaisesRegex(oarlock.PermanentError, "no conversion of 'oars", self.convert, [FIRST], old, oars)
        self.assertRaisesRegex(ValueError, "no version of boats", self.convert, [replace(FIRST, kind=oars)], old, V2)
        forgetful = replace(FIRST, to_hub=lambda _: None)
        self.assertRaisesRegex(TypeError, "`to_hub` must return the whole", self.convert, [forgetful], old, V2)
        curious = replace(FIRST, to_hub=lambda _: Api(CONFIG_MAPS, "a").get("note"))
        self.assertRaisesRegex(HostError, "Denied", self.convert, [curious], old, V2)
