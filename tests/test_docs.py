"""Every example in the manual runs, in a folder in which the demo has run."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import taktline
from taktline.services.demo import prepare_demo
from taktline.services.reference import manual

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(yaml|sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    data = tmp_path_factory.mktemp("demo")
    taktline.load(prepare_demo(data)).run(data)
    return data


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_the_examples_on_a_page_run(page, demo, tmp_path):
    shutil.copytree(demo, tmp_path / "taktline-data")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for language, code in BLOCK.findall(page.read_text()):
        if named := re.match(r"# (\w+\.\w+)\n", code):
            (tmp_path / named[1]).write_text(code)
        elif language == "python" or code.startswith("taktline"):
            call = [sys.executable, "-c"] if language == "python" else ["sh", "-ec"]
            options = {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "text": True}
            done = subprocess.run([*call, code], capture_output=True, **options)
            assert done.returncode == 0, code + done.stderr


def test_the_reference_is_current():
    written = {page.name: page.read_text() for page in (ROOT / "docs/reference").iterdir()}
    assert written == manual(), "run make docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
