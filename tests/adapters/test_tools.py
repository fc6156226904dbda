"""Prompts as tools that a model picks."""

import re

import pytest

from mcp_prompts_bridge import ArgumentError
from tests.adapters.checks import all_text, calling, offered, refused, tool_for
from tests.adapters.drivers import having

pytestmark = pytest.mark.anyio


@pytest.fixture
def run(driver, shared_bridge, model):
    """Run an agent whose model makes `calls`, each of (prompt, arguments), and then replies."""

    async def run(*calls, values=None, **options):
        pending = [(f"The {prompt} prompt", arguments) for prompt, arguments in calls]
        model.respond = calling(pending)
        await driver.with_tools(shared_bridge, "Pick one.", values or {}, name="tool_", **options)
        assert pending == []
        return "\n".join(map(all_text, model.requests))

    return run


async def test_tools_have_safe_distinct_names_and_real_schemas(run, driver, model):
    await run()

    [request] = model.requests
    names = {tool["name"] for tool in offered(request)}
    assert len(names) == 5
    assert all(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII) for name in names)
    tool = tool_for(request, "The tool_sum prompt")
    assert set(tool["parameters"]["properties"]) == {"text", "style"}
    assert tool["parameters"]["properties"]["text"]["type"] == "string"
    if driver.optional_is_nullable:
        assert {"type": "null"} in tool["parameters"]["properties"]["style"]["anyOf"]
    else:
        assert tool["parameters"]["required"] == ["text"]
        assert not tool.get("strict")


async def test_a_picked_prompt_reaches_the_model(run, fetched):
    sent = await run(("tool_sum", {"text": "{the} <b>report</b>"}), ("tool_shots", {}))

    assert fetched() == [{"text": "{the} <b>report</b>"}, {}]
    assert "Sum up {the} <b>report</b> in default style." in sent
    assert re.search("Translate: cat.*le chat.*Translate: bird", sent, re.DOTALL)


async def test_names_made_safe_map_back(run, fetched):
    sent = await run(("tool_a-b", {"file_path": "app.py"}), ("tool_a.b", {"config": "quiet"}))

    assert fetched() == [{"file-path": "app.py"}, {"config": "quiet"}]
    assert "The one with a dash: app.py." in sent
    assert "The one with a dot: quiet." in sent


@pytest.mark.parametrize(
    ("bad", "hint"),
    [({"style": "plain"}, "text"), ({"text": "it", "colour": "red"}, "colour")],
    ids=["missing", "undeclared"],
)
async def test_a_bad_call_gets_an_answer_that_the_model_can_correct(run, model, fetched, bad, hint):
    sent = await run(("tool_sum", bad), ("tool_sum", {"text": "the report"}))

    assert hint in all_text(model.requests[1]).partition("Pick one.")[2]
    assert fetched() == [{"text": "the report"}]
    assert "Sum up the report" in sent


@pytest.mark.parametrize("framework", having("answers_broken_json"))
async def test_a_call_that_is_not_json_can_be_corrected(run, fetched):
    await run(("tool_sum", '{"text'), ("tool_sum", {"text": "the report"}))

    assert fetched() == [{"text": "the report"}]


async def test_a_picked_prompt_gets_nothing_from_the_run(run, fetched):
    await run(("tool_nosy", {"code": "x = 1"}), values={"api_key": "sk-private", "code": "other"})

    assert fetched() == [{"code": "x = 1"}]


async def test_a_model_neither_sees_nor_overrides_bound_arguments(run, model, fetched):
    await run(
        ("tool_sum", {"text": "first", "style": "florid"}),
        ("tool_sum", {"text": "second"}),
        arguments={"style": "terse"},
    )

    assert list(tool_for(model.requests[0], "The tool_sum prompt")["parameters"]["properties"]) == [
        "text"
    ]
    assert fetched()[-1] == {"text": "second", "style": "terse"}
    assert {arguments["style"] for arguments in fetched()} == {"terse"}


async def test_a_misspelt_bound_argument_is_not_left_to_the_model(run):
    with refused(ArgumentError, "Did you mean 'style'"):
        await run(arguments={"stlye": "terse"})
