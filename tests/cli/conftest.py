import shlex

import pytest
from click.testing import CliRunner

from mcp_prompts_bridge.cli import main

PROMPTS = """
- name: greet
  description: Say hello
  version: "1.0"
  tags: [social]
  arguments: [who, {name: mood, default: calm}]
  template: Hello {{ who }}, be {{ mood }}
- name: chat
  messages:
    - {role: system, content: Be brief.}
    - role: user
      content: [Look, {type: image, data: AAAA, mimeType: image/png}]
- {name: echo, template: "{{ text }}"}
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The current folder, which holds prompts.yaml."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MCP_PROMPTS_STORE", raising=False)
    (tmp_path / "prompts.yaml").write_text(PROMPTS)
    return tmp_path


@pytest.fixture
def cli():
    """Runs a command line in this process, and checks its exit code."""

    def run(line, exits=0, **options):
        # With colour, click strips no escape codes, so any that got through would show.
        result = CliRunner().invoke(
            main, shlex.split(line), catch_exceptions=False, color=True, **options
        )
        assert result.exit_code == exits, result.output
        return result

    return run
