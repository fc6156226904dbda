import json

import pytest

from mcp_prompts_bridge import Bridge


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "prompts").mkdir()
    return tmp_path / "prompts"


@pytest.fixture
def write(folder):
    """Saves bytes, text or JSON data under a name in the folder."""

    def save(name, content):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return save


@pytest.fixture
def load(folder, write):
    """A bridge over the folder, with these prompts saved in it."""

    def make(*prompts, **options):
        write("prompts.json", prompts)
        bridge = Bridge(folder, **options)
        bridge.list_prompts()
        return bridge

    return make
