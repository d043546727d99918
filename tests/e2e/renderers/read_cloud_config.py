"""Usage: read_cloud_config.py USER_DATA_FILE INSTANCE_DATA_JSON [--no-schema]

Reads user data with cloud-init's own code and checks it against cloud-init's schema. It prints JSON with the
`document`, and the `script` that cloud-init would run for `runcmd`.

The `cloud-init` command would do this too, but some versions also look for a metadata server.
"""

import json
import sys

from cloudinit import safeyaml, util
from cloudinit.config import schema
from cloudinit.handlers.jinja_template import render_jinja_payload

with open(sys.argv[1], "rb") as file:
    text = util.decomp_gzip(file.read(), decode=False).decode()
text = render_jinja_payload(text, sys.argv[1], json.loads(sys.argv[2]))
assert text.startswith("#cloud-config\n"), text
document = getattr(safeyaml, "load", util.load_yaml)(text)
if "--no-schema" not in sys.argv:
    schema.validate_cloudconfig_schema(document, schema.get_schema(), strict=True)
json.dump({"document": document, "script": util.shellify(document["runcmd"])}, sys.stdout)
