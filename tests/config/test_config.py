import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_prompts_bridge import Bridge, ConfigError, PolicyError
from mcp_prompts_bridge.config import read_config, read_section
from tests.support.servers import ROOT

CLIENTS = Path(__file__).parent / "clients"
URL = "http://127.0.0.1:8000/mcp"


@pytest.fixture(autouse=True)
def _variables(monkeypatch):
    monkeypatch.setenv("TEAM_TOKEN", "t0ken")
    monkeypatch.setenv("EMPTY", "")
    for name in ("REGION", "UNSET"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def save(tmp_path):
    def write(content, name="mcp.json"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return path

    return write


@pytest.fixture
def entry(save):
    """What becomes of one server's entry."""
    return lambda stated, name="mcp.json": read_config(save({"mcpServers": {"s": stated}}, name))[
        "servers"
    ]["s"]


def servers(name):
    return read_config(CLIENTS / name)["servers"]


def test_each_clients_shape():
    bearer = {"url": URL, "headers": {"Authorization": "Bearer t0ken"}}
    program = {"command": "python", "cwd": str(CLIENTS)}
    assert servers("codex.toml") == {"team": bearer}
    assert servers("flat.mcp.json") == {"team": bearer | {"transport": "http"}}
    assert servers("desktop.json") == {
        "team": program | {"args": ["server.py"], "env": {"REGION": "eu"}}
    }
    editor = servers("vscode.mcp.json")
    assert editor["team"] == program | {"args": [f"{CLIENTS}/server.py"], "env": {}}
    assert "${input:token}" in editor["needs-input"]["problem"]
    mixed = servers("mixed.json")
    assert mixed["windsurf"]["headers"] == {"X-Key": "t0ken"}
    assert {name: (e["url"][17:21], e.get("transport")) for name, e in mixed.items()} == {
        "windsurf": ("8001", None),
        "gemini": ("8002", None),
        "cline": ("8003", "http"),
        "langchain": ("8004", "http"),
        "older": ("8005", "sse"),
    }


@pytest.mark.parametrize(
    "document",
    [
        {"mcp": {"inputs": [], "servers": {"clock": {"url": URL}}}, "editor.tabSize": 2},
        {"mcp": {"clock": {"type": "remote", "url": URL}}, "model": "x"},
        {"context_servers": {"clock": {"URL": URL, "env": {"A": "b"}, "command": ""}}},
        {"MCPServers": {"clock": URL, "//": "a remark", "draft": {}, "gone": None}},
        {"$schema": "x", "clock": {"url": URL}, "ttl": 1},
        [{"id": "clock", "endpoint": URL}],
    ],
)
def test_other_places_for_the_servers(save, document):
    assert read_config(save(document))["servers"] == {"clock": {"url": URL, "headers": {}}}


def test_a_project_works_from_any_folder(save, tmp_path):
    shutil.copy(ROOT / "examples" / "server.py", tmp_path)
    save("Hello {{ who }}", "prompts/greet.md")
    listed = {
        "team": {"command": sys.executable, "args": ["server.py"], "deny": "persona"},
        "mine": {"type": "local", "prompt_path": ".\\prompts"},
        "locked": {"url": URL, "headers": {"Key": "${UNSET}"}, "allow": ["other_*"]},
    }
    with Bridge.from_config(save({"servers": listed}, ".vscode/mcp.json")) as bridge:
        assert "tea" in bridge.get_prompt("summarize", {"text": "tea"}).text
        assert bridge.get_prompt("greet", {"who": "you"}).text == "Hello you"
        with pytest.raises(PolicyError):
            bridge.get_prompt("persona")
        with pytest.raises(ConfigError, match=r"server 'locked': .*mcp\.json: .*UNSET is not set"):
            bridge.list_prompts(server="locked")


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("${TEAM_TOKEN}/${env:TEAM_TOKEN}/{env:TEAM_TOKEN}", "t0ken/t0ken/t0ken"),
        ("${UNSET:-a:b} ${EMPTY:-c} ${TEAM_TOKEN:-d} [${EMPTY}${UNSET:-}]", "a:b c t0ken []"),
        ("${{ secrets.TEAM_TOKEN }}/${Env:TEAM_TOKEN}/${env:-x}", "t0ken/t0ken/x"),
        ("${UNSET:-${TEAM_TOKEN}} ${env:UNSET:-x}", "t0ken x"),
        ("pa$word ${1} $${UNSET} {a}", "pa$word ${1} ${UNSET} {a}"),
        ("${userHome}${/}", os.path.expanduser("~") + os.sep),
    ],
)
def test_variables(entry, written, expected):
    assert entry({"command": "x", "args": [written]})["args"] == [expected]


@given(st.text(st.sampled_from('${}:-"\\ aEMPTY'), min_size=1))
def test_a_variables_value_is_never_expanded(entry, monkeypatch, value):
    monkeypatch.setenv("VALUE", value)
    assert entry({"command": "x", "env": {"A": "${VALUE}"}})["env"] == {"A": value}


@pytest.mark.parametrize(
    ("stated", "named"),
    [
        ({"url": URL, "bearer_token_env_var": "UNSET"}, "UNSET"),
        ({"url": "${EMPTY}"}, "url must be"),
        ({"url": "ws://127.0.0.1", "type": "ws"}, "'ws'"),
        ({"command": "x", "envFile": "absent.env"}, "absent.env"),
        ({"command": "x", "args": ["${input:key}"]}, "${input:key}"),
        ({"command": "x", "args": ["${input:1st key}"]}, "${input:1st key}"),
        ({"command": "x", "args": ["${{ inputs.KEY }}"]}, "${{ inputs.KEY }}"),
        ({"command": "x", "args": ["${{ secrets.UNSET }}"]}, "UNSET is not set"),
        ({"url": URL, "headers": {"Key": "Bearer {file:~/key}"}}, "{file:~/key}"),
    ],
)
def test_what_fails_only_when_it_is_used_keeps_its_policy(entry, stated, named):
    read = entry(stated | {"deny": ["x"]})
    assert named in read["problem"]
    assert read["deny"] == ["x"]


def test_programs(entry, save, tmp_path):
    save("# c\nexport A=1 2 # c\nB='x # y'\nC=\nD=old\n", ".env")
    stated = {"command": "bin/run", "cwd": "sub", "envFile": ".env", "env": {"D": True}}
    assert entry(stated | {"env_vars": ["TEAM_TOKEN", "UNSET"]}, ".cursor/mcp.json") == {
        "command": str(tmp_path / "sub/bin/run"),
        "args": [],
        "cwd": str(tmp_path / "sub"),
        "env": {"A": "1 2", "B": "x # y", "C": "", "D": "true", "TEAM_TOKEN": "t0ken"},
    }
    for command in ("npx -y 'a b'", ["npx", "-y", "a b"]):
        read = entry({"command": command})
        assert (read["command"], read["args"]) == ("npx", ["-y", "a b"])
    gemini = entry({"command": "x", "env": {"A": "$TEAM_TOKEN"}}, ".gemini/settings.json")
    assert gemini["env"] == {"A": "t0ken"}


@pytest.mark.parametrize(
    ("stated", "seconds", "warns"),
    [
        ({"timeout": "60"}, 60, False),
        ({"timeout": 30000}, 30, False),
        ({"timeout": 3600, "autoApprove": []}, 3600, False),
        ({"timeout": 3000, "httpUrl": URL}, 3, False),
        ({"timeout": 3000}, 3000, True),
        ({"timeout": 3000, "timeout_ms": 3000}, 3, False),
    ],
)
def test_the_unit_of_a_timeout(entry, caplog, stated, seconds, warns):
    assert entry({"url": URL} | stated)["timeout"] == seconds
    assert bool(caplog.records) == warns


def test_settings_and_yaml_scalars(save, tmp_path):
    text = "ttl: 1.5\ntimeout: ${UNSET:-9}\nlock: p.lock\nservers:\n  s:\n    command: x\n"
    text += "    args: [no, 1.10, 007]\n    trusted: No\n  off: {command: y, disabled: yes}\n"
    read = read_config(save(text, ".vscode/c.yaml"))
    assert (read["ttl"], read["timeout"], read["lock"]) == (1.5, 9, tmp_path / "p.lock")
    assert read["store"] == tmp_path / ".vscode" / "mcp-prompts.db"
    [server] = read["servers"].values()
    assert (server["args"], server["trusted"]) == (["no", "1.10", "007"], False)


def test_where_the_store_is(save, tmp_path):
    for written, expected in {
        "data/p.db": tmp_path / "data/p.db",
        "sqlite:///p.db": tmp_path / "p.db",
        "sqlite:////var/p.db": Path("/var/p.db"),
        ":memory:": ":memory:",
        "postgresql://u:${TEAM_TOKEN}@db/p": "postgresql://u:t0ken@db/p",
    }.items():
        assert read_config(save({"store": written}))["store"] == expected


def test_a_section(save):
    path = save({"s": {"url": URL}, "gateway": {"tokens": ["${TEAM_TOKEN}"]}})
    assert read_section(path, "gateway") == {"tokens": ["t0ken"]}
    assert list(read_config(path)["servers"]) == ["s"]
    assert read_section(save({"servers": {}}), "gateway") == {}
    path = save({"gateway": {"token": "${UNSET}"}})
    assert read_config(path)["servers"] == {}
    with pytest.raises(ConfigError, match=r"gateway: .*UNSET"):
        read_section(path, "gateway")


@pytest.mark.parametrize(
    "key", ["denny", "dney", "alow", "denied", "denyList", "allowed_prompts", "trustd", "disable"]
)
def test_a_misspelt_policy_key_is_refused(entry, key):
    with pytest.raises(ConfigError, match=rf"server 's' \(line 1\): there is no key '{key}'"):
        entry({"url": URL, key: ["x"]})


@pytest.mark.parametrize("nothing", [[], None, ""])
def test_an_empty_allow_never_allows_everything(entry, nothing):
    assert entry({"url": URL, "allow": nothing})["allow"] == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ('{"servers": {\n"a": {"url": "secret"', "line 3, column 1"),
        ('{"servers": {"a": {"url": "x"},\n"a": {"url": "y"}}}', "line 2: the key 'a'"),
        ({"mcpServer": {"a": {"url": URL}}}, "Did you mean 'mcpServers'"),
        ({"name": "a package"}, "it lists no servers"),
        ({"servers": {}, "deny": ["x"]}, "'deny' goes in the entry"),
        ({"servers": {}, "lokc": "x"}, "Did you mean 'lock'"),
        ({"servers": {}, "ttl": "soon"}, "ttl must be"),
        ({"servers": {}, "store": "${UNSET}"}, "store: .*UNSET"),
        ('{"a": {"path": "."},\n"b": {"args": []}}', r"server 'b' \(line 2\): .*exactly one of"),
        ({"servers": {"store": {"url": URL}}}, "reserved"),
        ({"servers": {}, "lock": {"path": "prompts.lock"}}, "lock: it must be text"),
        ({"servers": {"s": {"url": URL, "lock": "prompts.lock"}}}, "'lock' goes at the top"),
        ({"servers": {"s": URL, "lock": "prompts.lock"}}, "'lock' goes at the top"),
        ({"mcp": {"servers": {}, "store": "prompts.db"}}, "'store' goes at the top"),
        ({"servers": {"s": URL, "deny": "secret_*"}}, "'deny' goes in the entry"),
        ({"a": {"url": "secret"}}, "server 'a' .*: url must be"),
        ({"a": {"command": "x", "args": "secret b"}}, "args must be a list"),
        (r'{"a": {"command": "C:\tools\new"}}', "backslash twice"),
        ([{"url": URL}], "server 1: .*'id'"),
    ],
)
def test_a_broken_config_gives_file_place_and_cause(save, content, cause):
    with pytest.raises(ConfigError, match=rf"mcp\.json: .*{cause}") as refusal:
        Bridge.from_config(save(content))
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "start", ["sqlite:///", "sqlite:///${workspaceFolder}/", "${workspaceFolder}/"]
)
def test_the_projects_folder_is_not_read_as_part_of_a_url(save, start):
    config = save({"servers": {}, "store": f"{start}s.db"}, "a%41?b:c/mcp.json")
    assert Bridge.from_config(config).catalog.location == str(config.with_name("s.db"))


def test_continues_headers(save):
    text = f"""
    name: Team
    schema: v1
    mcpServers:
      - name: Team prompts
        type: streamable-http
        url: {URL}
        requestOptions:
          headers:
            Key: ${{{{ secrets.TEAM_TOKEN }}}}
    """
    assert read_config(save(text, ".continue/mcpServers/team.yaml"))["servers"] == {
        "Team prompts": {"url": URL, "headers": {"Key": "t0ken"}, "transport": "http"}
    }


def test_geminis_trust_is_not_about_prompts(entry):
    assert "trusted" not in entry({"command": "x", "trust": False}, ".gemini/settings.json")
    assert "trusted" not in entry({"httpUrl": URL, "trust": False})
    assert entry({"httpUrl": URL, "trusted": False})["trusted"] is False
    assert entry({"url": URL, "trust": False})["trusted"] is False


def test_entries_that_are_nested_or_turned_off_elsewhere(save, entry):
    zed = entry({"command": {"path": "node", "args": ["s.js"]}, "settings": {}})
    assert (zed["command"], zed["args"]) == ("node", ["s.js"])
    assert "extension" in entry({"source": "extension", "settings": {}})["problem"]
    assert entry({"transport": {"type": "sse", "url": URL}}) == entry({"type": "sse", "url": URL})

    listed = {"a": URL, "b": URL, "c": URL, "d": {"url": URL, "isActive": False}}
    config = {"mcpServers": listed, "mcp": {"allowed": ["a", "b", "d"], "excluded": ["b"]}}
    assert list(read_config(save(config))["servers"]) == ["a"]
    assert list(read_config(save({"gateway": {"url": URL}}))["servers"]) == ["gateway"]
