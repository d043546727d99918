"""A script that runs componentize-py, and of a failure shows only what a plugin's author can use."""

import re
import sys

from componentize_py import script

EXPLAINED = "oarlock._host.BuildError: "
# The component sees the folders of its Python path under these numbers.
FOLDERS = {"0": ".oarlock/python/", "1": "", "2": "site-packages/"}


def essence(report: str) -> str:
    traceback = report.partition("\nCaused by:")[0].partition("\nStack backtrace:")[0]
    message = traceback.rpartition(EXPLAINED)[2].strip()
    return re.sub(r'(?m)(^|File ")/([012])/', lambda match: match[1] + FOLDERS[match[2]], message)


try:
    script()
except AssertionError as failure:
    sys.exit(essence(str(failure)))
