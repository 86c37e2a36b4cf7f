"""The manual is kept true by failing when it falls behind."""

import json
import re
import shlex
import tomllib

import pytest
import typer
from typer.testing import CliRunner

from bin import cli
from lib.config import Config
from lib.formats.store_settings import StoreSettings
from lib.places import ROOT

MANUAL = sorted(ROOT.glob("references/**/*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL, *sorted(ROOT.glob("skills/*/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
SOURCE_FOLDERS = "bin|serve|forget|recall|session|recording|wiki|lib|tests|hooks|skills|references|\\.ci"
STORE_WIKI = {"wiki/index.md", "wiki/timeline/"}
"""Paths in a user's store, whose `wiki/` has the name of a source folder."""
APP = cli.build()


def commands(group=None, path=()):
    for name, command in (group or typer.main.get_command(APP)).commands.items():
        if not command.hidden:
            yield (*path, name), command
            yield from commands(command, (*path, name)) if hasattr(command, "commands") else ()


def help_of(path):
    return CliRunner().invoke(APP, [*path, "--help"], prog_name="episodic", terminal_width=110).output.rstrip()


def test_the_command_reference_is_what_help_prints(request):
    parts = ["# Commands", "Generated from `--help`. Exit 0 is done, 1 could not be done, 2 is bad usage or input."]
    for path in [(), *(path for path, _ in commands() if len(path) < 2 or path[0] != "extract")]:
        parts += [f"{'#' * max(2, len(path) + 1)} {' '.join(('episodic', *path))}", f"```\n{help_of(path)}\n```"]
    page, text = ROOT / "references/commands.md", "\n\n".join(parts) + "\n"
    if request.config.getoption("--write-docs"):
        page.write_text(text, "utf-8")
    assert page.read_text("utf-8") == text


def test_every_command_and_option_has_help():
    options = [(path, one) for path, command in commands() for one in command.params if one.opts[0].startswith("-")]
    assert [path for path, command in commands() if not command.help] == []
    assert [(path, option.name) for path, option in options if not option.help and not option.hidden] == []


def test_every_setting_is_documented_and_used():
    page = (ROOT / "references/settings.md").read_text("utf-8")
    files = [file for file in ROOT.glob("[!t]*/**/*.py") if file.name not in ("config.py", "store_settings.py")]
    source = "".join(file.read_text("utf-8") for file in files)
    keys = {*Config.__struct_fields__, *StoreSettings.__struct_fields__} - {"format"}
    assert [key for key in keys if f"`{key}`" not in page or not re.search(rf"[.\"]{key}\b", source)] == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    titles = (re.sub(r"\]\(.*?\)", "", heading).lower() for heading in headings)
    return {re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles}


def missing_paths(text):
    named = re.findall(rf"(?<![\w/.~-])(?:{SOURCE_FOLDERS})/[\w./-]*", text)
    paths = {path.rstrip(".") for path in named if "NAME" not in path} - STORE_WIKI
    return sorted(path for path in paths if not (ROOT / path).exists())


@each_page
def test_a_pages_links_lead_to_a_file_and_a_heading(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose)
    targets = [(page.parent / file if file else page, anchor) for file, anchor in links]
    assert [file for file, _ in targets if not file.exists()] == []
    assert [(file.name, anchor) for file, anchor in targets if anchor and anchor not in anchors_of(file)] == []


@each_page
def test_the_source_paths_that_a_page_names_exist(page):
    code = re.findall(r"```.*?```|`[^`\n]*`", page.read_text("utf-8"), re.DOTALL)
    assert missing_paths("\n".join(code)) == []


def test_a_source_path_that_is_gone_is_noticed():
    assert missing_paths("`bin/cli.py`, `lib/gone.py`, `~/.local/bin/x` and `wiki/index.md`") == ["lib/gone.py"]


def test_the_pages_that_the_source_names_exist():
    files = [*ROOT.glob("[!t.]*/**/*.py"), ROOT / "Dockerfile", ROOT / "compose.yaml"]
    named = {path for file in files for path in re.findall(r"references/[\w/-]+\.md", file.read_text("utf-8"))}
    assert [path for path in sorted(named) if not (ROOT / path).exists()] == []


@each_page
def test_a_pages_commands_exist(page):
    text = page.read_text("utf-8")
    known = {path: {name for one in c.params for name in one.opts + one.secondary_opts} for path, c in commands()}
    for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL):
        for line in re.findall(r"^(?:bin/)?episodic ([^<|\\\n]+)", block, re.MULTILINE):
            words = shlex.split(line, comments=True)
            flags = {word.partition("=")[0] for word in words if word.startswith("--")} - {"--help", "--"}
            offered = [known[path] for path in known if path[0] == words[0] and set(path) <= set(words)]
            assert words[0] == "--help" or (offered and flags <= set().union(*offered)), line


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page for page in MANUAL if str(page.relative_to(ROOT)) not in readme] == []


def test_the_manifests_and_the_changelog_agree_on_the_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    manifests = [ROOT / "plugin.json", *ROOT.glob(".c*-plugin/plugin.json")]
    assert {json.loads(file.read_text())["version"] for file in manifests} == {version}
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")
