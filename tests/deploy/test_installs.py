"""A wheel and a git URL, each installed outside the checkout, run the main job and dashboard."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urljoin

import pytest
import urllib3
from urllib3.exceptions import HTTPError

from tests.servers import eventually, free_port

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PINS = [f"--constraint={file}" for file in ROOT.glob("constraints.txt")]
OUTSIDE = {k: v for k, v in os.environ.items() if not k.startswith(("PAPILLA_", "PYTHONPATH"))}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **{"env": OUTSIDE} | options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(pip, folder):
    run(pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("papilla-*.whl"))


def git_url(*_):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.fixture
def programs(tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    yield tmp_path / "venv" / "bin"
    shutil.rmtree(tmp_path / "venv")


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_runs_the_main_job_and_the_dashboard(
    source, programs, edema_cohort, tmp_path
):
    run(programs / "pip", "install", "--no-compile", *PINS, source(programs / "pip", tmp_path))
    there = {"cwd": tmp_path, "env": OUTSIDE | {"PAPILLA_HOME": str(tmp_path / "home")}}
    papilla, port = programs / "papilla", free_port()
    url = f"http://127.0.0.1:{port}"

    result = json.loads(run(papilla, "run", edema_cohort, "--target", "edema", "--json", **there))

    assert (result["model"], result["used"]) == ("edema:1", 24)
    assert result["auc"] > 0.95
    with subprocess.Popen([papilla, "up", "--port", str(port), "--workers", "1"], **there) as up:
        try:
            ready = f"{url}/readyz"
            eventually(lambda: urllib3.request("GET", ready).status == 200, 300, HTTPError)
            page = urllib3.request("GET", url)
            assets = re.findall(r'(?:href|src)="(/static/[^"]+)"', page.data.decode())
            assert page.status == 200
            assert {urllib3.request("GET", urljoin(url, asset)).status for asset in assets} == {200}
            assert urllib3.request("GET", f"{url}/api/v1/datasets").status == 401
        finally:
            up.terminate()
    assert up.returncode == 0
