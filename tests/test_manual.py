"""The manual's commands and examples, run as a reader would run them."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNABLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def shell(script, folder, **variables):
    environment = {**os.environ, "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"], **variables}
    done = subprocess.run(["sh", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{script}\n{done.stdout}\n{done.stderr}"
    return done.stdout


@pytest.fixture(scope="session")
def demo_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    shell("intnn demo --keep .", folder)
    return folder


@pytest.fixture
def project(demo_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo_files, tmp_path / "project"))
    return Path.cwd()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if RUNNABLE.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_a_pages_examples_run(page, project):
    names = {"__name__": "__main__"}
    if page.name == "README.md":
        for maker in ROOT.glob("examples/*/make_input.py"):
            runpy.run_path(maker)
    for language, code in RUNNABLE.findall(page.read_text("utf-8")):
        if language == "sh":
            shell(code, project)
        else:
            exec(compile(code, page.name, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_tables_rows_have_as_many_cells_as_its_header(page):
    for table in re.findall(r"(?:^\|.*\n)+", page.read_text("utf-8"), re.MULTILINE):
        assert len({len(re.findall(r"(?<!\\)\|", row)) for row in table.splitlines()}) == 1, table


def test_the_readme_links_to_every_page():
    readme, *pages = PAGES
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme.read_text("utf-8")] == []


@pytest.mark.parametrize("options", ["", "--intnn-board virtual:microbit"])
def test_the_example_test_passes_in_a_users_project(project, options):
    shutil.copy(ROOT / "examples" / "test_model.py", project)
    assert "1 passed" in shell(f'"{sys.executable}" -m pytest {options}', project)


def test_the_example_workflows_gate_passes(project):
    job = yaml.safe_load((ROOT / "examples" / "github-workflow.yml").read_text())["jobs"]["bench"]
    (gate,) = (step["run"] for step in job["steps"] if step.get("run", "").startswith("intnn"))
    shutil.copy("cancer.csv", "test.csv")
    shell(
        f"intnn bench model.json --data test.csv --save baseline.json; {gate}",
        project,
        **job["env"],
        GITHUB_STEP_SUMMARY="summary.md",
    )
    assert "against the baseline" in Path("summary.md").read_text()
