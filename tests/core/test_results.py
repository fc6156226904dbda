"""Reading a result: the tolerated shapes, the refused ones, and any JSON at all."""

import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_prompts_bridge import Annotations, BridgeError, RenderedPrompt, ServerError, Text
from mcp_prompts_bridge.sources.mcp.lines import Lines, Oversized
from mcp_prompts_bridge.sources.mcp.listings import Pages
from tests.support.strategies import listings, results

PNG = b"\x89PNG\r\n\x1a\n\xfb\xff\xfe"


def b64(data):
    return base64.b64encode(data).decode()


def rendered(*contents, role="user"):
    return RenderedPrompt.from_mcp({"messages": [{"role": role, "content": c} for c in contents]})


def part(content):
    return rendered(content).messages[0].parts[0]


def blob(data, mime_type, uri="file:///x"):
    return {"type": "resource", "resource": {"uri": uri, "mimeType": mime_type, "blob": b64(data)}}


@pytest.mark.sdk
def test_from_mcp_takes_the_sdks_own_result():
    from mcp.types import GetPromptResult

    image = {"type": "image", "data": b64(PNG), "mimeType": "image/png"}
    link = {"type": "resource_link", "uri": "docs://a", "name": "a"}
    raw = {"description": "d", "messages": [{"role": "user", "content": c} for c in (image, link)]}

    result = RenderedPrompt.from_mcp(GetPromptResult.model_validate(raw))

    assert result == RenderedPrompt.from_mcp(raw)
    assert (result.messages[0].parts[0].data, result.text) == (PNG, "Link to a: docs://a")


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (blob("é".encode("utf-8-sig"), "text/csv"), "é"),
        (blob("é".encode("latin-1"), "text/plain; charset=ISO-8859-1"), "é"),
        (blob(b"{}", "application/ld+json"), "{}"),
        (blob(b"no type", None), "no type"),
        (blob(b"<svg/>", "image/svg+xml"), "<svg/>"),
    ],
)
def test_a_text_blob_becomes_text_that_names_its_uri(content, text):
    assert part(content).text == f"Contents of file:///x:\n{text}"


@pytest.mark.parametrize(
    ("content", "kind", "mime_type"),
    [
        (blob(b"\xff\xfe\xfa", "text/plain"), "File", "text/plain"),
        (blob(PNG, "application/octet-stream"), "Image", "image/png"),
        (blob(b"\0\1", None, "file:///a.mp3"), "Audio", "audio/mpeg"),
        (blob(b"\0\1", "Audio/X-WAV; rate=8000"), "Audio", "audio/wav"),
        ({"type": "image", "data": b64(PNG)}, "Image", "image/png"),
        ({"type": "image", "data": b64(PNG), "mimeType": 'a"><b'}, "Image", "image/png"),
    ],
)
def test_media_gets_one_spelling_of_its_type(content, kind, mime_type):
    assert (type(part(content)).__name__, part(content).mime_type) == (kind, mime_type)


@given(st.binary(min_size=1, max_size=200))
def test_every_common_spelling_of_base64_gives_the_same_bytes(data):
    spellings = (
        base64.encodebytes(data).decode(),
        base64.urlsafe_b64encode(data).decode().rstrip("="),
        f"data:image/png;base64,{b64(data)}",
    )
    for spelling in spellings:
        image = part({"type": "image", "mimeType": "image/png", "data": spelling})
        assert (image.base64, image.data, image.size) == (b64(data), data, len(data))


@pytest.mark.parametrize(
    ("content", "role", "words"),
    [
        ({"type": "image", "mimeType": "image/png", "data": "not base64!"}, "user", "base64"),
        ({"type": "image", "mimeType": "image/png", "data": "QQ==QQ=="}, "user", "base64"),
        ({"type": "video", "data": ""}, "user", "unknown type 'video'"),
        ({"type": "text", "text": 5}, "user", "'text' is missing or not a string"),
        ("text", "tool", "role is 'tool'"),
        ("text", None, "role is None"),
    ],
)
def test_what_cannot_be_kept_whole_is_refused(content, role, words):
    with pytest.raises(ServerError, match=f"message 1 .*{words}"):
        rendered(content, role=role)


def test_annotations_are_kept_and_filter_nothing():
    hints = {"audience": ["user"], "priority": 0}
    assert part({"type": "text", "text": "a", "annotations": hints}) == Text(
        "a", annotations=Annotations(("user",), 0)
    )


def test_the_digest_tells_roles_and_boundaries_apart():
    variants = [
        rendered("ab"),
        rendered("a", "b"),
        rendered(["a", "b"]),
        rendered("ab", role="system"),
    ]
    assert len({each.digest for each in variants}) == 4
    assert rendered("ab").digest == rendered({"type": "text", "text": "ab"}).digest


@given(results)
def test_any_json_gives_a_usable_prompt_or_a_bridge_error(result):
    try:
        prompt = RenderedPrompt.from_mcp(result)
    except BridgeError:
        return
    assert prompt.size >= len(prompt.text.encode()) - 2 * sum(len(m.parts) for m in prompt.messages)
    assert prompt.digest.startswith("sha256:")


@given(listings)
def test_any_json_gives_a_listing_or_a_bridge_error(page):
    pages = Pages("server", 100)
    try:
        pages.add(page)
    except BridgeError:
        return
    listing = pages.listing()
    assert all(listing.find(name).name.encode() for name in listing.versions)


@given(st.lists(st.binary(max_size=12).map(lambda data: data.replace(b"\0", b"\n"))))
def test_lines_do_not_depend_on_how_the_bytes_were_cut(chunks):
    lines = Lines(limit=8)
    found = [line for chunk in chunks for line in lines.feed(chunk)]
    complete = [line for line in found if not (isinstance(line, Oversized) and line.is_start)]
    wanted = b"".join(chunks).split(b"\n")[:-1]
    assert complete == [line if len(line) <= 8 else Oversized(line, False) for line in wanted]
