import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import halk

ROOT = Path(__file__).parents[2]


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


def test_the_examples_in_the_guide_run(airports, tmp_path, monkeypatch):
    shutil.copytree(airports, tmp_path / "airports")
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL)
    assert examples
    with pytest.warns(halk.DataWarning):
        exec(compile("".join(examples), "python.md", "exec"), {})


def test_importing_halk_imports_no_other_library():
    done = python("-c", "import halk, sys; print({'numpy', 'pandas', 'river', 'sklearn'} & set(sys.modules))")
    assert done.stdout == "set()\n"


@pytest.mark.parametrize("extra", ["river", "sklearn"])
def test_a_missing_extra_is_named(extra):
    done = python("-c", f"import halk, sys; sys.modules['{extra}'] = None; halk.Network; halk.{extra}")
    assert f"pip install 'halk[{extra}]'" in done.stderr


def test_the_command_has_the_programs_version_and_exit_status():
    assert python("-m", "halk", "--version").stdout == f"halk {halk.__version__}\n"
    refused = python("-m", "halk", "fit", os.devnull, "--level=2")
    assert refused.returncode == 2
    with pytest.raises(ValueError) as raised:
        halk.Network(level=2)
    assert refused.stderr == f"error: {raised.value}\n"


def test_the_command_starts_a_clusters_nodes(farm, command, tmp_path):
    farm.to_csv(tmp_path / "farm.csv", index=False)
    flags = (tmp_path / "farm.csv", "--target=power", "--json")
    replayed, live = (
        json.loads(command("fit", *flags)),
        json.loads(command("cluster", *flags, "--processes=2")),
    )
    assert live["rows"] == replayed["rows"]
    assert live["messages"]["count"] > 0
    assert live["score"]["rmse"] == pytest.approx(replayed["score"]["rmse"], rel=0.1)
