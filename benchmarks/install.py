"""Whether the dependencies resolve to wheels on every supported system, and the size of a default install. Needs uv."""

import subprocess
import sys
import tempfile
from itertools import product
from os import environ
from pathlib import Path

from benchmarks.testbed import ROOT

PYTHONS = ("3.11", "3.12", "3.13", "3.14")
SYSTEMS = (
    *("x86_64-manylinux_2_28", "aarch64-manylinux_2_28"),
    *("aarch64-apple-darwin", "x86_64-apple-darwin", "x86_64-pc-windows-msvc"),
)
ENVIRONMENT = environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0", "UV_PYTHON_DOWNLOADS": "never"}
UV = [sys.executable, "-m", "uv", "pip"]


def main():
    failures = 0
    for python, system in product(PYTHONS, SYSTEMS):
        command = [
            *UV,
            "compile",
            ROOT / "requirements.txt",
            "--only-binary=:all:",
            f"--python-version={python}",
            f"--python-platform={system}",
        ]
        run = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
        failures += bool(run.returncode)
        print(python, system, " ".join(run.stderr.split())[:400] if run.returncode else "resolves", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*UV, "install", "--quiet", "--python", sys.executable, "--target", folder, ROOT], check=True)
        size = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file() and path.suffix != ".pyc")
    print(f"A default install takes {size / 1e6:.0f} MB, without compiled Python files")
    sys.exit(failures)


if __name__ == "__main__":
    main()
