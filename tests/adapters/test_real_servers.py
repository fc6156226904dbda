"""Every prompt of two published servers, through every framework."""

from contextlib import ExitStack

import pytest

from mcp_prompts_bridge import Bridge
from tests.adapters.checks import all_text, calling
from tests.support.servers import reference_server, sqlite_server

pytestmark = [pytest.mark.anyio, pytest.mark.sdk]

REFERENCE = [
    ("simple-prompt", {}, ["This is a simple prompt without arguments."]),
    ("args-prompt", {"city": "Oslo"}, ["What's weather in Oslo?"]),
    (
        "completable-prompt",
        {"department": "Engineering", "name": "Alice"},
        ["Please promote Alice to the head of the Engineering team."],
    ),
    (
        "resource-prompt",
        {"resourceType": "Text", "resourceId": 1},
        ["Text resource with id: 1", "demo://resource/dynamic/text/1", "a plaintext resource"],
    ),
    (
        "resource-prompt",
        {"resourceType": "Blob", "resourceId": 2},
        ["Blob resource with id: 2", "demo://resource/dynamic/blob/2", "a base64 blob"],
    ),
]


@pytest.fixture(scope="module")
def reference():
    """Gives a bridge to the npm reference server over a transport, started at first use."""
    bridges = {}
    with ExitStack() as stack:

        def over(transport):
            if transport not in bridges:
                entry = stack.enter_context(reference_server(transport))
                bridges[transport] = stack.enter_context(Bridge(entry))
            return bridges[transport]

        yield over


@pytest.fixture(scope="module")
def sqlite(tmp_path_factory):
    with Bridge(sqlite_server(tmp_path_factory.mktemp("sqlite"))) as bridge:
        yield bridge


@pytest.mark.parametrize("transport", ["stdio", "streamableHttp", "sse"])
async def test_every_prompt_of_the_reference_server(driver, model, reference, transport):
    bridge = reference(transport)
    assert {info.name for info in await bridge.alist_prompts()} == {row[0] for row in REFERENCE}

    for name, arguments, wanted in REFERENCE:
        await driver.task(bridge.prompt(name), arguments)

        sent = all_text(model.requests.pop())
        assert [sent.count(text) for text in wanted] == [1] * len(wanted)


async def test_a_model_can_correct_a_value_that_the_server_refuses(driver, model, reference):
    bridge = reference("stdio")
    about = (await bridge.prompt("resource-prompt").ainfo()).description
    values = [{"resourceType": kind, "resourceId": "1"} for kind in ("Video", "Text")]
    model.respond = calling([(about, arguments) for arguments in values])

    await driver.with_tools(bridge, "Pick one.", {}, name="resource-prompt")

    assert "Must be Text or Blob" in all_text(model.requests[1])
    assert any("a plaintext resource" in all_text(request) for request in model.requests)


async def test_every_prompt_of_the_sqlite_server(driver, model, sqlite):
    [info] = await sqlite.alist_prompts()
    prompt, arguments = sqlite.prompt(info.name), {"topic": "orchards"}

    await driver.task(prompt, arguments)

    text = (await prompt.arender(arguments)).text
    assert "chosen the topic orchards" in text
    assert all_text(model.requests[0]).count(text) == 1
