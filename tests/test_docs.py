import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from kernelindex.cli.main import cli
from scripts.generate import generated
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(.*?)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


def offline_script(page):
    """A page's offline examples as one shell script, since later ones build on earlier ones."""
    return "\n".join(
        code if label == "sh offline" else f"python -c {shlex.quote(code)}"
        for label, code in FENCE.findall(text_of(page))
        if label.endswith(" offline")
    )


@pytest.mark.parametrize("page", [*filter(offline_script, PAGES)], ids=lambda page: page.name)
def test_offline_examples_run_on_a_new_index(page, tmp_path, monkeypatch):
    monkeypatch.delenv("KERNELINDEX_STARTER")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", offline_script(page)],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert "No claims match" not in done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_options_in_the_docs_exist(page):
    for name, rest in re.findall(
        r"(?:^|[`(] ?|\$ )kernelindex ([a-z]+)([^`|\n#]*)", text_of(page), re.M
    ):
        command = cli.get_command(click.Context(cli), name)
        assert command, name
        known = {option for parameter in command.params for option in parameter.opts}
        assert set(re.findall(r"(?<!\S)--[a-z-]+", rest)) <= {*known, "--help"}, (name, rest)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCE.sub("", text_of(page))
    ):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in slugs, (file, anchor)


def test_pages_named_in_the_source_exist():
    sources = [*(ROOT / "kernelindex").rglob("*.py"), *(ROOT / "kernelindex").rglob("*.html")]
    named = {name for file in sources for name in re.findall(r"docs/[\w-]+\.md", text_of(file))}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in text_of(PAGES[0])] == []


def test_generated_files_are_current():
    stale = [path.name for path, text in generated() if text_of(path) != text]
    assert stale == [], "run `make generate`"
