"""Relative links and anchors in the manual must lead somewhere."""

import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them: a heading that is repeated is numbered from its second time."""
    parsed, seen = tokens(page), Counter()
    for opening, heading in pairwise(parsed):
        if opening.type == "heading_open":
            text = "".join(part.content for part in heading.children).lower()
            slug = re.sub(r"[^\w -]|[²³]", "", text).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def broken_links(page):
    for part in (part for token in tokens(page) for part in token.children or ()):
        link = part.attrs.get("href", part.attrs.get("src"))
        if link is None or (url := urlsplit(link)).scheme:
            continue
        target = page.parent / unquote(url.path) if url.path else page
        if not target.exists() or (url.fragment and unquote(url.fragment) not in anchors(target)):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "# The `x`, twice\n# The `x`, twice\n```\n# code\n[no link](absent.md)\n```\n"
        "[good](#the-x-twice-1) [good](a.md#the-x-twice) [outside](https://example.org/absent)\n"
        "[bad](#code) [bad](b.md) ![bad](c.png)\n"
    )
    assert list(broken_links(page)) == ["#code", "b.md", "c.png"]
