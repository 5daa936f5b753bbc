"""The manual's links lead somewhere, and its lists agree with the program."""

import re
from pathlib import Path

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
