import json
import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import click
import pytest

from mcp_prompts_bridge.cli import main
from mcp_prompts_bridge.cli.table import laid_out


@contextmanager
def on_terminal(*arguments):
    """Runs the command line on a pseudo-terminal, and gives its process and its screen."""
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "mcp_prompts_bridge.cli", *arguments]
    env = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=env) as process:
        os.close(theirs)
        try:
            yield process, ours
        finally:
            process.kill()
            os.close(ours)


def read(screen, until=None):
    shown = b""
    with suppress(OSError):  # That is how a terminal ends.
        while not (until and until in shown) and (chunk := os.read(screen, 65536)):
            shown += chunk
    return shown.decode(errors="replace")


def complete(cli, line):
    words = {"COMP_WORDS": f"mcp-prompts {line}", "COMP_CWORD": str(line.count(" ") + 1)}
    result = cli("", env=words | {"_MCP_PROMPTS_COMPLETE": "bash_complete"})
    return [offer.partition(",")[2] for offer in result.stdout.split()]


def test_a_table_shows_markup_and_control_codes_as_text(project):
    prompt = {"name": "a", "description": "[red]x[/red] :smile: \x1b[5m", "template": "x"}
    (project / "p.json").write_text(json.dumps(prompt))

    with on_terminal("list", "-s", "p.json") as (_, screen):
        shown = read(screen)

    assert "\x1b[5m" not in shown
    assert [line.split() for line in re.sub(r"\x1b\[\d+m", "", shown).splitlines()[-1:]] == [
        ["a", "default", "[red]x[/red]", ":smile:", "\\x1b[5m"]
    ]
    assert "Description" in shown


def test_columns_that_do_not_fit_go_under_their_row_and_names_stay_whole():
    headings = ["Name", "Empty", "Server", "About"]
    rows = [["日本", "", "a", "one two three four"], ["a_long_name", "", "b", ""]]

    def lines(width):
        return list(map(click.unstyle, laid_out(headings, rows, width)))

    assert lines(39) == [
        "Name         Server  About",
        "日本         a       one two three four",
        "a_long_name  b",
    ]
    assert lines(22) == [
        "Name         Server",
        "日本         a",
        "  About: one two three",
        "    four",
        "a_long_name  b",
    ]


def test_a_spinner_shows_while_a_server_starts_and_ctrl_c_ends_it_quietly(project):
    silent = {"command": sys.executable, "args": ["-c", "import sys; sys.stdin.read()"]}
    (project / "mcp.json").write_text(json.dumps({"mcpServers": {"slow": silent}}))

    with on_terminal("list", "-c", "mcp.json") as (process, screen):
        assert "Waiting" in read(screen, until=b"Waiting")
        process.send_signal(signal.SIGINT)
        rest = read(screen)

        assert process.wait() == 130
    assert "Traceback" not in rest
    assert "\x1b[?25h" in rest  # The cursor is back.


def test_a_warning_takes_the_spinners_place(project):
    late = "import os, time\nwhile not os.path.exists('now'): time.sleep(0.05)"
    entry = {"command": sys.executable, "args": ["-c", late]}
    (project / "mcp.json").write_text(json.dumps({"mcpServers": {"late": entry}}))

    with on_terminal("list", "-c", "mcp.json") as (_, screen):
        shown = read(screen, until=b"Waiting")
        (project / "now").touch()
        shown += read(screen)

    assert "Warning: " in shown
    assert "Waiting for servers" not in shown.partition("Warning: ")[0].rpartition("\r")[2]


def test_commands_options_and_local_prompt_names_complete(cli, project):
    started = {"command": sys.executable, "args": ["-c", "open('started', 'w')"]}
    (project / "mcp.json").write_text(json.dumps({"mcpServers": {"team": started}}))
    (project / "odd.json").write_text('{"name": "g$(x)", "template": "x"}')

    assert complete(cli, "dis") == ["disable"]
    assert complete(cli, "list --inc") == ["--include-disabled"]
    assert complete(cli, "get -c mcp.json -s a=prompts.yaml -s b=odd.json g") == ["greet"]
    assert complete(cli, "lock -s prompts.yaml g") == ["greet"]
    assert complete(cli, "get g") == []
    assert not (project / "started").exists()


@pytest.mark.parametrize("command", main.list_commands(None))
def test_each_command_has_help(cli, command):
    assert "--store" in cli(f"{command} --help").stdout
    assert re.search(rf"^  {command} +\w", cli("--help").stdout, re.MULTILINE)
