import shlex
import unittest

from plugin import Config, render


class PluginTest(unittest.TestCase):
    def test_a_value_stays_one_word(self) -> None:
        script = render({"hostname": "a", "token": "it's $(one) word"}, Config())
        command = shlex.split(script.splitlines()[-1])
        self.assertEqual(command[:3], ["printf", "%s", "it's $(one) word"])
