"""The manual's links lead somewhere, and its lists agree with the program."""

import re
from pathlib import Path

import opwalk
from opwalk.cli.overview import COMMAND_HELP

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
LINK = re.compile(r"\]\(([\w./#-]+)\)")


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_links_between_pages():
    links = [(page, link) for page in PAGES for link in LINK.findall(prose(page))]
    assert links and [(page.name, link) for page, link in links if not leads_somewhere(page, link)] == []


def test_pages_that_the_code_names():
    sources = [ROOT / "opwalk.toml"]
    sources += [path for folder in ("tracer", "tui", "benchmarks") for path in (ROOT / folder).rglob("*.py")]
    named = [
        (source.name, link)
        for source in sources
        for link in re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", source.read_text(encoding="utf-8"))
    ]
    assert named and [(name, link) for name, link in named if not leads_somewhere(PAGES[0], link)] == []


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[1:] if f"{page.relative_to(ROOT)}" not in prose(PAGES[0])] == []


def test_help_lists_the_commands_in_the_manuals_groups_and_order(cli):
    table = prose(ROOT / "docs/commands.md").split("\n\n")[2]
    in_manual = []
    for row in table.splitlines()[2:]:
        _, group, command, *_ = row.split("|")
        in_manual += re.findall(r"[A-Z][\w ,]*\w", group) + re.findall(r"`(\w+)", command)[:1]
    in_help = re.findall(r"^([A-Z].*):$|^  (\w+)  ", cli("--help").out, re.MULTILINE)
    assert [group or command for group, command in in_help] == in_manual


def test_every_option_is_in_the_manual_and_none_is_made_up(cli):
    def options(text):
        return set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text))

    offered = options("".join(cli(command, "--help").out for command in COMMAND_HELP))
    of_other_programs = {"--tb", "--compile-bytecode"}
    for_users = [page for page in PAGES if page.stem not in ("accuracy", "architecture", "speed")]
    assert options("".join(map(prose, for_users))) - of_other_programs == offered


def test_the_api_page_lists_every_exported_name():
    page = prose(ROOT / "docs/api.md")
    assert set(re.findall(r"^\| `([A-Z]\w+|\w+_\w+)", page, re.MULTILINE)) | {"Index"} == set(opwalk.__all__)
