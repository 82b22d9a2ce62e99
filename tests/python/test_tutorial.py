import json
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_tutorial_runs_and_its_nodes_learn(tmp_path):
    script = "".join(
        re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.DOTALL)
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env={**os.environ, "PATH": path}, check=True, timeout=300
    )
    answers = [json.loads(line) for line in (tmp_path / "JFK.jsonl").read_text().splitlines()]
    assert len(answers) == (tmp_path / "later.csv").read_text().count(",JFK,")
    held = [answer["lower"] <= answer["observed"] <= answer["upper"] for answer in answers]
    assert sum(held) > 0.85 * len(held)
    assert (tmp_path / "field/JFK/node.toml").exists()
