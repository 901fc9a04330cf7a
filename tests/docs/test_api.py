import pytest

import fanin
from docs import make_api


def test_the_page_is_current():
    stale = make_api.PAGE.read_text("utf-8") != make_api.page()
    assert not stale, "Run `python docs/make_api.py` to write docs/api.md again"


@pytest.mark.parametrize("name", fanin.__all__)
def test_every_public_name_is_there_with_a_summary(name):
    page = make_api.PAGE.read_text("utf-8")
    assert f"### {name}\n" in page or f"| `{name}` |" in page
    assert make_api.summary(getattr(fanin, name))
