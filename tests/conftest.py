import os
import signal

import pytest
from hypothesis import settings

import fanin
from fanin.tools import cache

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# A shell makes its background jobs ignore Ctrl-C, and a test that sends one would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _fresh_builds(tmp_path_factory):
    """Share the user's installed tools but none of their builds, in a folder with a space."""
    tools = cache.root() / "tools"
    tools.mkdir(parents=True, exist_ok=True)
    folder = tmp_path_factory.mktemp("cache") / "a cache"
    folder.mkdir()
    (folder / "tools").symlink_to(tools)
    os.environ["FANIN_CACHE_DIR"] = str(folder)


@pytest.fixture(scope="session")
def iris_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("iris") / "iris.fanin"
    fanin.train("iris", path, effort="low")
    return path


@pytest.fixture(scope="session")
def iris(iris_file):
    return fanin.load(iris_file)
