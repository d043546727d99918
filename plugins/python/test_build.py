"""What a build refuses. tests/e2e/authoring/python.rs also tries real packages in a real build."""

import subprocess
import sys
import tempfile
import unittest
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Literal, TypedDict

from oarlock import CONFIG_MAPS, Controller, ControllerPlugin, Reconciler, RendererPlugin, Timer, Watch, crd

NATIVE = "cpython-399-elsewhere.so"
PACKAGES = {
    "Fast_Thing-1.0.dist-info/RECORD": f"fast/__init__.py,,\nfast/_core.{NATIVE},,\n",
    "fast/__init__.py": "from ._core import run",
    f"fast/_core.{NATIVE}": "",
    "wrapped/__init__.py": "try:\n import wrapped._core\nexcept ImportError as error:\n raise RuntimeError from error",
    f"wrapped/_core.{NATIVE}": "",
    "stubbed/__init__.py": "from . import _core\n_core.run()",
    "stubbed/_core/run.pyi": "",
    f"stubbed/_core.{NATIVE}": "",
    "fallback/__init__.py": "try:\n import fallback._core\nexcept ImportError:\n pass",
    f"fallback/_core.{NATIVE}": "",
    "windows.py": "import winreg",
    "salted.py": "import os\ndef draw():\n return os.urandom(8)\nsalt = draw()",
}


def last_words_of_importing(source):
    with tempfile.TemporaryDirectory() as folder:
        files = {f"packages/{name}": text for name, text in PACKAGES.items()}
        files |= {"project/plugin.py": source, "project/tokens.py": "import os\nkey = os.urandom(8)"}
        for name, text in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        script = "from oarlock._imports import import_project; import_project('plugin')"
        path = f"{Path(__file__).parent}:{folder}/project:{folder}/packages"
        run = subprocess.run(
            [sys.executable, "-B", "-c", script], env={"PYTHONPATH": path}, capture_output=True, text=True
        )
    return run.stderr.rpartition("BuildError: ")[2]


class RandomnessTest(unittest.TestCase):
    def test_a_secret_value_is_not_built_into_the_module(self):
        for source, expected in [
            ("import secrets\ntoken = secrets.token_hex()", "^plugin.py:2: error: a random value at the top level"),
            ("from uuid import uuid4\nname = uuid4()", "^plugin.py:2: error: a random value"),
            ("import os\ndef draw():\n return os.urandom(8)\nkey = draw()", "^plugin.py:4: error: a random value"),
            ("import salted\nkey = salted.draw()", "^plugin.py:2: error: a random value"),
            ("def reconcile():\n import tokens", "^tokens.py:2: error: a random value"),
            ("import salted, secrets\ndef draw():\n return secrets.token_hex()", "^$"),
        ]:
            with self.subTest(source):
                self.assertRegex(last_words_of_importing(source), expected)

    def test_only_a_generator_with_no_seed_of_its_own_differs_between_calls(self):
        script = """if True:
            import os, random
            from oarlock import _randomness
            _randomness.install()
            generators = [random.Random(), random.Random(7)]
            for generator in generators:
                generator.random()
            _randomness.forget_seeds()
            if os.fork():
                os.wait()
            print(*(generator.random() for generator in generators))
        """
        output = subprocess.check_output([sys.executable, "-B", "-c", script], cwd=Path(__file__).parent, text=True)
        first, second = (line.split() for line in output.splitlines())
        self.assertNotEqual(first[0], second[0])
        self.assertEqual(first[1], second[1])


class ImportTest(unittest.TestCase):
    def test_native_code_is_refused_with_its_package_and_the_line_that_imports_it(self):
        for source, expected in [
            ("import fallback\nimport fast", "^plugin.py:2: error: the package Fast_Thing needs native code"),
            ("import wrapped", "^plugin.py:1: error: the package wrapped needs native code"),
            ("import stubbed", "^plugin.py:1: error: the package stubbed needs native code"),
            ("def reconcile():\n from fast import run", "^plugin.py:2: error: the package Fast_Thing"),
            ("import windows", "^plugin.py:1: error: `windows` needs the standard library's `winreg`"),
            ("import fallback\nimport misspelt", "ModuleNotFoundError: No module named 'misspelt'\n$"),
            ("import fallback", "^$"),
            ("def reconcile():\n try:\n  import fast\n except ImportError:\n  pass", "^$"),
            ("def main():\n import only_for_tests", "^$"),
        ]:
            with self.subTest(source):
                self.assertRegex(last_words_of_importing(source), expected)

    def test_the_network_and_an_event_loop_are_refused_with_the_way_out(self):
        for source, expected in [
            ("import json\nimport urllib.request", "^plugin.py:2: error: `urllib.request` cannot.*\n.*oarlock.http"),
            ("from urllib import request", "^plugin.py:1: error: `urllib.request` cannot"),
            ("def run():\n from requests.auth import A", "^plugin.py:2: error: `requests` cannot"),
            ("import asyncio", "^plugin.py:1: error: `asyncio` cannot.*\n.*Remove `async`"),
            ("class A:\n async def helper(self): pass", "^plugin.py:2: error: `async def helper` cannot"),
            ("import socket\nsocket.create_connection(('127.0.0.1', 1))", "OSError: a plugin has no sockets"),
            ("from urllib.parse import quote\nfrom http import HTTPStatus", "^$"),
        ]:
            with self.subTest(source):
                self.assertRegex(last_words_of_importing(source), expected)


class AsyncTest(unittest.TestCase):
    def test_an_async_function_is_refused_with_its_line(self):
        async def later(*_):
            pass

        about = {"name": "x", "version": "1", "config": dict, "describe": print}
        place = f"test_build.py:{later.__code__.co_firstlineno}: error: `async def later` cannot be a plugin's"
        for role, make in [
            ("reconcile", lambda: ControllerPlugin(**about, reconcile=later)),
            ("deleted", lambda: ControllerPlugin(**about, reconcile=print, deleted=partial(later, 1))),
            ("render", lambda: RendererPlugin(**about, render=later)),
            ("filter", lambda: Reconciler(Controller(Watch(CONFIG_MAPS)), print, filter=later)),
            ("run", lambda: Timer(timedelta(hours=1), later)),
        ]:
            self.assertRaisesRegex(TypeError, f"{place} `{role}`\n.*Remove `async`", make)


class Tree(TypedDict):
    children: "list[Tree]"


class Leaf(TypedDict):
    size: int


@dataclass
class Plain:
    size: int


def boats(spec, version="v1", **more):
    return crd.custom_resource(f"example.com/{version}", "Boat", "boats", namespaced=True, spec=spec, **more)


class CrdTest(unittest.TestCase):
    def test_a_type_with_no_structural_schema_is_refused_with_its_field(self):
        for field, expected in [
            (Tree, r"spec.part.children\[\]: `Tree` contains itself"),
            (Leaf | str, "spec.part: a field has one type"),
            (dict[int, str], "spec.part: the keys"),
            (Literal["a", 1], "spec.part: its values"),
            (list[Plain], r"spec.part\[\]: `Plain` is not a type of JSON: use a TypedDict"),
        ]:
            spec = TypedDict("Spec", {"part": field})  # noqa: UP013 - The type is a variable.
            self.assertRaisesRegex(
                TypeError, rf"test_build.py:\d+: error: Boat can have no CRD: {expected}", boats, spec
            )

    def test_a_misspelt_keyword_is_refused(self):
        self.assertRaisesRegex(TypeError, "no keyword `maxlength`.*max_length", crd.Schema, maxlength=63)

    def test_a_nullable_enum_keeps_its_values_where_the_api_server_lets_null_pass(self):
        class Spec(TypedDict):
            hull: Literal["wood"] | None

        [version] = boats(Spec).definition["spec"]["versions"]
        fields = version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
        self.assertEqual(fields["hull"], {"type": "string", "nullable": True, "allOf": [{"enum": ["wood"]}]})

    def test_versions_share_a_crd_and_one_is_stored(self):
        [both] = crd.definitions([boats(Leaf), boats(Leaf, "v2", storage=False, deprecated="use v1")])
        versions = [(one["name"], one["storage"], one.get("deprecationWarning")) for one in both["spec"]["versions"]]
        self.assertEqual(versions, [("v1", True, None), ("v2", False, "use v1")])
        self.assertRaisesRegex(TypeError, "exactly one version", crd.definitions, [boats(Leaf), boats(Leaf, "v2")])
        renamed = boats(Leaf, "v2", storage=False, short_names=["b"])
        self.assertRaisesRegex(TypeError, "the same names", crd.definitions, [boats(Leaf), renamed])
