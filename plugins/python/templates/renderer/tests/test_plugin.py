import json
import shlex
import unittest
from pathlib import Path

from plugin import Config, render


class PluginTest(unittest.TestCase):
    def test_a_value_stays_one_word(self) -> None:
        document = json.loads((Path(__file__).parent.parent / "input.json").read_text())
        document["etcd"]["joinAddress"] = "it's $(one) word"
        command = shlex.split(render(document, Config()).splitlines()[-1])
        self.assertEqual(command[:2], ["etcdadm", "join"])
        self.assertEqual(command[-1], "it's $(one) word")
