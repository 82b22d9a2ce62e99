"""Prints every benchmark figure beside its peer or limit. Exits with 1 if a goal is missed."""

import argparse
import importlib
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import ROOT, Context


def main() -> int:
    here = Path(__file__).parent
    known = sorted(path.stem for path in here.glob("*.py") if "\ndef run(context" in path.read_text())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"from {', '.join(known)} (default: all)")
    parser.add_argument(
        "--data", type=Path, help="folder of real data; figures that need it are left out without it"
    )
    parser.add_argument("--halk", type=Path, help="the program to measure (default: build it)")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"no benchmark is called {unknown.pop()}")
    if arguments.halk is None:
        subprocess.run(["cargo", "build", "--release"], cwd=ROOT, check=True)
    if arguments.data is None:
        print("No --data folder: figures on real data are left out.", file=sys.stderr)
    missed = 0
    for name in arguments.names or known:
        print(f"\n{name}")
        with tempfile.TemporaryDirectory() as scratch:
            context = Context(arguments.halk or ROOT / "target/release/halk", Path(scratch), arguments.data)
            for figure in importlib.import_module(name).run(context):
                print(f"  {figure}", flush=True)
                missed += not figure.met
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
