"""Prompts as tools that a model picks."""

import json
import re
from contextlib import nullcontext

import pytest

from mcp_prompts_bridge import ArgumentError, Bridge, ConfigError
from tests.adapters.checks import all_text, calling, offered, refused, tool_for
from tests.adapters.drivers import having
from tests.support.servers import Replay, case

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
    if driver.strict_schemas:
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


async def test_an_option_that_is_no_filter_is_refused(run):
    with refused(ConfigError, "all_versions= does not filter tools"):
        await run(all_versions=True)


async def test_typed_arguments_can_be_supplied_as_their_schema_says(driver, open_bridge, model):
    bridge = open_bridge()
    arguments = {
        "title": {"max_length": 9},
        "count": {"type": "integer", "default": 5},
        "labels": {"type": "array"},
        "extra": {"type": "object"},
    }
    template = "Triage {{ title }}, {{ count }}, {{ labels }}, {{ extra }}."
    bridge.catalog.add([{"name": "triage", "arguments": arguments, "template": template}])
    free_form = {"labels": ["a", 1], "extra": {"seen": False}}
    if driver.strict_schemas:
        free_form = {name: json.dumps(value) for name, value in free_form.items()}
    model.respond = calling([("triage", {"title": "it", "count": 0, **free_form})])

    await driver.with_tools(bridge, "Pick one.", {})

    assert 'Triage it, 0, ["a", 1], {"seen": false}.' in all_text(model.requests[1])
    [tool] = offered(model.requests[0])
    schemas = tool["parameters"]["properties"]
    if driver.strict_schemas:
        assert schemas["labels"]["type"] == schemas["extra"]["type"] == "string"
        assert "default" not in json.dumps(schemas)
    else:
        assert (schemas["title"]["maxLength"], schemas["count"]["default"]) == (9, 5)
        assert schemas["extra"]["additionalProperties"] is True
        assert not tool.get("strict")


@pytest.fixture(scope="module")
def garbling(tmp_path_factory):
    """A bridge whose server lists a prompt, but answers with nonsense for it."""
    broken = {**case("broken", "Unused."), "messages": [{"role": "nobody"}]}
    with Bridge(Replay(tmp_path_factory.mktemp("garbling"), [broken]).entry) as bridge:
        yield bridge


@pytest.mark.parametrize("cause", ["disabled", "malformed"])
async def test_a_failure_that_no_call_can_mend_goes_to_the_application_alone(
    driver, garbling, model, caplog, cause
):
    pick = calling([("The broken prompt", {})])

    def respond(request):
        if cause == "disabled":
            garbling.catalog.disable(["broken"], server="default")
        return pick(request)

    garbling.catalog.enable(["broken"], server="default")
    model.respond = respond

    with pytest.raises(Exception, match=cause) if driver.tool_errors_raise else nullcontext():
        await driver.with_tools(garbling, "Pick one.", {})

    assert cause not in json.dumps(model.requests)
    if not driver.tool_errors_raise:
        assert [cause in r.message for r in caplog.records if r.name == "mcp_prompts_bridge"] == [
            True
        ]
