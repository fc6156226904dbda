import json

import pytest
from click.testing import CliRunner

from mcp_prompts_bridge import Bridge
from mcp_prompts_bridge.cli import main
from mcp_prompts_bridge.lock import commands


class Project:
    """A folder with a config and a lockfile, as a team has it."""

    def __init__(self, folder):
        self.config, self.lock = folder / "mcp.json", folder / "prompts.lock"

    def use(self, entry, **settings):
        self.entry = entry
        document = {"mcpServers": {"team": entry}, "lock": "prompts.lock", **settings}
        self.config.write_text(json.dumps(document), "utf-8")

    def run(self, *words):
        return CliRunner().invoke(main, [*words, "-c", str(self.config)])

    def write(self, *words):
        """Lock, and give the file's entries by name."""
        ran = self.run("lock", *words)
        assert ran.exit_code == 0, ran.output
        return {entry["name"]: entry for entry in json.loads(self.lock.read_bytes())["prompts"]}

    def bridge(self, **options):
        return Bridge(servers={"team": self.entry}, lock=self.lock, **options)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(autouse=True)
def no_pause(request, monkeypatch):
    """Only a server with a clock is worth the second that locking waits."""
    if "clock" not in request.node.name:
        monkeypatch.setattr(commands, "_PAUSE", 0)
