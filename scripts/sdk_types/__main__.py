import argparse
import sys
from pathlib import Path

from . import go, python, typescript
from .schemas import read_definitions

ROOT = Path(__file__).resolve().parents[2]
OUTPUTS = {
    "plugins/go/contract/contract.go": go.module,
    "plugins/python/oarlock/_contract.py": python.module,
    "plugins/typescript/oarlock/contract.ts": typescript.module,
}

parser = argparse.ArgumentParser(prog="scripts/sdk-types")
parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file is stale")
is_check = parser.parse_args().check

definitions = read_definitions(ROOT / "wit/schemas")
for name, generate in OUTPUTS.items():
    path = ROOT / name
    text = generate(definitions)
    if not is_check:
        path.write_text(text, encoding="utf-8")
    elif not path.exists() or path.read_text(encoding="utf-8") != text:
        sys.exit(f"{name} does not match wit/schemas: run scripts/sdk-types")
