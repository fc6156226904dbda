import sys
from contextlib import suppress
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_prompts_bridge import Bridge, ConfigError, StoreError
from tests.catalog.checks import prompt
from tests.support.postgres import PASSWORD


@pytest.mark.parametrize(
    ("stated", "file"),
    [
        ("prompts.db", "prompts.db"),
        ("~/prompts.db", "prompts.db"),
        ("what? 100%41 #1.db", "what? 100%41 #1.db"),
        (" sqlite:///prompts.db\n", "prompts.db"),
        ("SQLite+pysqlite:///{folder}/my%20prompts.db", "my prompts.db"),
    ],
)
def test_a_sqlite_store_is_the_file_that_was_meant(tmp_path, monkeypatch, stated, file):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    catalog = Bridge(store=stated.format(folder=tmp_path)).catalog
    monkeypatch.chdir(tmp_path.parent)

    catalog.add(prompt("greet"))

    assert list(map(str, tmp_path.iterdir())) == [catalog.location] == [str(tmp_path / file)]


@pytest.mark.parametrize("stated", [None, ":memory:", "sqlite://", "sqlite:///:memory:"])
def test_a_store_in_memory_has_no_location(stated):
    assert Bridge(store=stated).catalog.location is None


@pytest.mark.parametrize(
    ("stated", "shown"),
    [
        ("postgres://me:secret@db:5432/prompts", "postgresql://me@db:5432/prompts"),
        ("postgresql+psycopg://db/prompts?password=secret", "postgresql://db/prompts"),
        ("postgresql://me:secret@a:1,[::1]:2/p?sslmode=require", "postgresql://me@a:1,[::1]:2/p"),
        ("postgresql:///prompts?host=/run/postgresql", "postgresql:///prompts"),
    ],
)
def test_a_url_is_shown_without_its_password(stated, shown):
    assert Bridge(store=stated).catalog.location == shown


@pytest.mark.parametrize(
    "stated",
    [
        "",
        5,
        "sqlite://prompts.db",
        "sqlite:prompts.db",
        "sqlite:///prompts.db?mode=memory",
        "mysql://me:secret@db/prompts",
        "jdbc:postgresql://db/prompts?password=secret",
        "postgresql:/me:secret@db/prompts",
        "postgresql://me:p@secret@db/prompts",
        "postgresql://me:secret/x@db/prompts",
        "postgresql://db:5432?password=p@secret",
        "host=db password=secret",
    ],
)
def test_a_mistyped_store_is_refused_and_not_repeated(stated):
    with pytest.raises(ConfigError, match="store must be") as caught:
        Bridge(store=stated)

    assert "secret" not in str(caught.value)


@given(st.text("@:/?#%[],= 1a", max_size=6), st.booleans())
def test_no_password_shows_in_a_location(start, escaped):
    password = quote(f"{start}secret", safe="") if escaped else f"{start}secret"

    with suppress(*() if escaped else (ConfigError,)):
        shown = Bridge(store=f"postgresql://me:{password}@db/prompts").catalog.location
        assert shown == "postgresql://me@db/prompts"


@pytest.mark.parametrize("password", ["wrong-secret", "100%secret"])
def test_a_wrong_password_is_not_repeated(postgres_url, password):
    with pytest.raises(StoreError, match=r"authentication failed|malformed") as caught:
        Bridge(store=postgres_url.replace(PASSWORD, password)).list_prompts()

    assert "secret" not in str(caught.value)
    assert caught.value.__cause__ is None


def test_postgres_without_its_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)

    with pytest.raises(ImportError, match=r'pip install "mcp-prompts-bridge\[postgres\]"'):
        Bridge(store="postgresql://db/prompts")
