import json

import pytest

from tests.support.postgres import postgres_cluster, postgres_url  # noqa: F401


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    """An empty store of each lasting kind."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return str(tmp_path / "prompts.db")


@pytest.fixture
def files(tmp_path):
    """Makes a prompt file: `files("a", "b")` has the prompts a and b."""

    def write(*names):
        path = tmp_path / f"{'-'.join(names)}.json"
        path.write_text(json.dumps([{"name": name, "template": f"file {name}"} for name in names]))
        return path

    return write
