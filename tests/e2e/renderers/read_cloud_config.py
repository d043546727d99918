"""Reads user data with cloud-init's own code, checks it against cloud-init's schema, and prints it as JSON.

The `cloud-init` command would do this too, but some versions also look for a metadata server.
"""

import json
import sys

from cloudinit import safeyaml, util
from cloudinit.config import schema
from cloudinit.handlers.jinja_template import render_jinja_payload

with open(sys.argv[1], "rb") as file:
    text = util.decomp_gzip(file.read(), decode=False).decode()
text = render_jinja_payload(text, sys.argv[1], {"ds": {"meta_data": {"hostname": "from-metadata"}}})
assert text.startswith("#cloud-config\n"), text
document = getattr(safeyaml, "load", util.load_yaml)(text)
schema.validate_cloudconfig_schema(document, schema.get_schema(), strict=True)
json.dump(document, sys.stdout)
