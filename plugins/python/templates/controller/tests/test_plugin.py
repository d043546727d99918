import unittest

from oarlock import Api
from oarlock.testing import FakeHost
from plugin import CONFIG_MAPS, plugin


class PluginTest(unittest.TestCase):
    def test_keeps_an_owned_copy_in_upper_case(self) -> None:
        with FakeHost() as host:
            maps = Api(CONFIG_MAPS, "default")
            source = maps.create({"metadata": {"name": "greeting"}, "data": {"text": "hello"}})
            host.reconcile(plugin, maps, "greeting", suffix="!")
            shouted = maps.get("greeting-shouted")
        self.assertEqual(shouted["data"], {"text": "HELLO!"})
        self.assertEqual(shouted["metadata"]["ownerReferences"][0]["uid"], source["metadata"]["uid"])
