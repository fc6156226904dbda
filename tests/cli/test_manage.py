import json

import pytest

from mcp_prompts_bridge import Bridge

PNG = b"\x89PNG\r\n\x1a\n" + bytes(16)


def test_added_files_no_longer_need_their_folder(cli, project):
    (project / "dot.png").write_bytes(PNG)
    (project / "look.yaml").write_text("messages: [{role: user, content: {image: dot.png}}]")

    said = cli("add prompts.yaml look.yaml --store s.db").stdout
    (project / "dot.png").unlink()

    assert said == f"Added greet, chat, echo, look. Saved in {project / 's.db'}\n"
    assert Bridge(store="s.db").get_prompt("look").messages[0].parts[0].data == PNG


@pytest.mark.parametrize(
    "text", ['\ufeff[\t{"name": "hi", "template": "Hi"}]', "name: hi\r\ntemplate: Hi"]
)
def test_add_reads_stdin(cli, project, text):
    result = cli("add - --json", input=text, env={"MCP_PROMPTS_STORE": "s.db"})

    assert json.loads(result.stdout) == {"names": ["hi"], "store": str(project / "s.db")}


def test_a_version_and_a_replacement_each_roll_back_with_one_command(cli):
    cli("add - --store s.db", input="name: hi\ntemplate: first")
    second = "name: hi\ntemplate: second"
    assert "--replace" in cli("add - --store s.db", 1, input=second).stderr
    cli("add - --replace --store s.db", input=second)
    cli("add - --store s.db", input="name: hi\nversion: 1.10\ntemplate: third")
    assert cli("get hi --store s.db").stdout == "third\n"

    cli("remove hi --version 1.10 --store s.db")
    assert cli("get hi --store s.db").stdout == "second\n"

    cli("add --restore 1 --store s.db")
    assert cli("get hi --store s.db").stdout == "first\n"
    assert "change 4" in cli("add --restore 4 --store s.db", 1).stderr


def test_the_command_line_and_the_library_share_a_configs_store(cli, project):
    (project / "mcp.json").write_text('{"mcpServers": {"mine": {"path": "prompts.yaml"}}}')

    assert "mcp-prompts.db" in cli("disable greet chat --actor ops -c mcp.json").stdout

    assert [p.name for p in Bridge.from_config("mcp.json").list_prompts()] == ["echo"]
    assert "disabled" in cli("get chat -c mcp.json", 1).stderr
    assert cli("list --include-disabled -c mcp.json").stdout.count("\tdisabled\t") == 2
    cli("enable chat --server mine --actor ci -c mcp.json")
    cli("get chat -c mcp.json")
    rows = [line.split("\t") for line in cli("history chat -c mcp.json").stdout.splitlines()]
    assert [row[2:6] for row in rows] == [
        ["ci", "enable", "chat", "mine"],
        ["ops", "disable", "chat", "mine"],
    ]


def test_history_as_json_has_the_definition(cli):
    cli("add prompts.yaml --store s.db")

    [change] = json.loads(cli("history -n 1 --json --store s.db").stdout)

    assert (change["number"], change["action"]) == (3, "add")
    assert change["definition"] == {"name": "echo", "template": "{{ text }}"}
    assert change["at"].endswith("+00:00")


@pytest.mark.parametrize("store", ["", "--store sqlite://"])
@pytest.mark.parametrize("line", ["add prompts.yaml", "remove a", "enable chat", "disable chat"])
def test_a_change_that_would_not_last_is_refused(cli, line, store):
    assert "--store" in cli(f"{line} -s prompts.yaml {store}", 1).stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("add prompts.yaml", "already has"),
        ("add absent.yaml", "absent.yaml"),
        ("add -", "no prompts"),
        ("remove chat", "disabled, not removed"),
        ("disable chat nothing", "no such prompt"),
        ("history nothing", "no such prompt"),
    ],
)
def test_a_refused_change_writes_nothing(cli, project, line, cause):
    assert cause in cli(f"{line} -s prompts.yaml --store s.db", 1).stderr
    assert not (project / "s.db").exists()


def test_stdin_takes_the_shapes_of_a_prompt_file(cli):
    assert "Added a, b." in cli("add - --store s.db", input="prompts: {a: one, b: two}").stdout


def test_the_history_of_a_name_that_is_not_unicode_is_an_error(cli):
    cli("add prompts.yaml --store s.db")
    assert "no such prompt" in cli("history \udcff --store s.db", exits=1).stderr
