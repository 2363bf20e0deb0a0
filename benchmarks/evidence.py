"""Every comparison of docs/dev/evidence.md, and its chart. It takes about 20 minutes on two cores.

The peers are installed in FOLDER, and each part leaves its figures there as JSON. A part whose
figures are already there is not run again, so an interrupted run goes on where it stopped.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from evidence_chart import chart
from peers.install import Peers

_HERE = Path(__file__).parent


def _run(script: str, *arguments: str | Path) -> None:
    print(f"\n== {script}", flush=True)
    if subprocess.run([sys.executable, _HERE / script, *arguments], check=False).returncode:
        sys.exit(f"{script} failed. Run this again to go on from there.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("django", type=Path, help="a git checkout")
    parser.add_argument("flask", type=Path, help="with its history, and a .venv for its tests")
    parser.add_argument("hono", type=Path, help="with its history")
    options = parser.parse_args()
    peers, flask = options.folder / "peers", options.flask
    if not (flask / ".venv").exists():
        parser.error(f"make {flask / '.venv'}, with flask and what its tests need installed")
    if not Peers(peers).codegraph.exists():
        _run("peers/install.py", peers)
    parts = {
        "speed": [options.django, peers],
        "safety": [peers, flask],
        "finding": [peers, flask, options.hono],
        "tokens": [peers, flask],
    }
    files = {name: options.folder / f"{name}.json" for name in parts}
    for name, arguments in parts.items():
        if not files[name].exists():
            _run(f"{name}.py", *arguments, "--json", files[name])
    picture = options.folder / "evidence.svg"
    figures = {name: json.loads(file.read_text()) for name, file in files.items()}
    picture.write_text(chart(figures), "utf-8")
    print(f"\nThe figures are in {options.folder}, and their chart is {picture}.")


if __name__ == "__main__":
    main()
