"""Plays tests/kube-cases on the fake host. Its README describes the format."""

import json
import unittest
from pathlib import Path
from typing import Any

from oarlock import Api, HostError, Json, Kind
from oarlock._fake_kube.values import at
from oarlock.testing import FakeHost

CASES = Path(__file__).parents[2] / "tests/kube-cases"
ARGUMENTS = {
    "list": ["options"],
    "create": ["body", "options"],
    "apply": ["name", "body", "options"],
    "patch": ["name", "body", "options"],
    "update": ["name", "body", "options"],
    "finalize": ["name", "body"],
}


def steps_of(case: Path) -> list[tuple[int, Json, Json]]:
    """Each call with its line's number and its answer."""
    lines = [json.loads(line) for line in case.read_text("utf-8").splitlines()]
    steps = []
    defaults: Json = {}
    for number, line in enumerate(lines, 1):
        if isinstance(line, dict) and "use" in line:
            defaults = {"namespace": case.stem} | line["use"]
        elif isinstance(line, dict) and "function" in line:
            answer = lines[number] if number < len(lines) else {}
            steps.append((number, defaults | line, answer))
    return steps


def substitute(value: Any, scope: Json) -> Any:
    if isinstance(value, dict):
        return {key: substitute(inner, scope) for key, inner in value.items()}
    if isinstance(value, list):
        return [substitute(item, scope) for item in value]
    return at(scope, value[1:]) if isinstance(value, str) and value.startswith("$/") else value


def send(host: FakeHost, call: Json) -> Any:
    function = call["function"]
    given = {
        "name": call.get("name"),
        "body": json.dumps(call.get("body")),
        "options": json.dumps(call.get("options", {})),
    }
    if function == "discover":
        return json.loads(str(host.answers["kube.discover"](given["options"])))
    api = Api(Kind(call["apiVersion"], call["plural"]), call["namespace"])
    arguments = [given[name] for name in ARGUMENTS.get(function, ["name", "options"])]
    reply: Any = host.answers["kube." + function.replace("requestToken", "request_token")](api, *arguments)
    return [json.loads(item) for item in reply] if function == "list" else json.loads(reply or "null")


def project(reply: Any, pointers: list[str] | None) -> Any:
    if isinstance(reply, list):
        return [project(item, pointers) for item in reply]
    if reply is None or pointers is None:
        return reply
    return {pointer: at(reply, pointer) for pointer in pointers if at(reply, pointer) is not None}


def normalize(value: Any, seen: dict[str, list[str]], field: str = "") -> Any:
    if isinstance(value, list):
        return [normalize(item, seen) for item in value]
    if isinstance(value, dict):
        if "generateName" in value and len(value["name"]) == len(value["generateName"]) + 5:
            value = value | {"name": value["generateName"] + "?????"}
        return {key: normalize(value[key], seen, key.rpartition("/")[2]) for key in sorted(value)}
    if field in ("uid", "resourceVersion"):
        values = seen.setdefault(field, [])
        values += [] if value in values else [value]
        return f"#{values.index(value) + 1}"
    return "TIME" if field.endswith("Timestamp") else value


class KubeCasesTest(unittest.TestCase):
    def test_the_fake_host_answers_as_the_real_one(self) -> None:
        cases = sorted(CASES.glob("*.jsonl"))
        self.assertTrue(cases)
        for case in cases:
            self.play(case)

    def play(self, case: Path) -> None:
        host = FakeHost()
        for crd in json.loads((CASES / "crds.json").read_text())["givenToFakes"]:
            host.put(Kind("apiextensions.k8s.io/v1", "customresourcedefinitions"), crd)
        host.reveal_only(["shown"], ["shown"])
        host._handles += [b"a kubeconfig", b"a value"]
        scope: Json = {"kubeconfig": 0, "value": 1}
        seen: dict[str, list[str]] = {}
        for number, step, expected in steps_of(case):
            call = substitute(step, scope)
            with self.subTest(f"{case.name}:{number}"):
                if call.get("refused"):
                    self.assertRaisesRegex(NotImplementedError, "`oarlock test`", send, host, call)
                    continue
                try:
                    reply = scope[call.get("as", "")] = send(host, call)
                    answer = {"ok": normalize(project(reply, call.get("compare")), seen)}
                except HostError as error:
                    answer = {"reason": error.reason}
                self.assertEqual(json.dumps(answer, sort_keys=True), json.dumps(expected, sort_keys=True))
