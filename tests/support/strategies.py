"""JSON that is arbitrary, but near enough to the protocol's shapes to reach their corners."""

from hypothesis import strategies as st

texts = st.text(st.characters(codec=None), max_size=8) | st.just("\ud800")
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)


def mostly(likely):
    return st.integers(0, 7).flatmap(lambda roll: any_json if roll == 7 else likely)


def shaped(optional=None, **required):
    def loosened(fields):
        return {key: mostly(value) for key, value in fields.items()}

    return st.fixed_dictionaries(loosened(required), optional=loosened(optional or {}))


def some(items):
    return st.lists(mostly(items), max_size=3)


_data = st.sampled_from(["", "QQ==", "/w==", "QQ", "Q", "é"])
_types = st.sampled_from(["image/png", "text/plain", "text/x;charset=hex", "text/x;charset=utf-7"])
_blocks = shaped(
    {
        "mimeType": _types,
        "annotations": shaped(audience=some(texts), priority=st.floats()),
        "_meta": any_json,
    },
    type=st.sampled_from(["text", "image", "audio", "resource", "resource_link"]),
    text=texts,
    data=_data,
    uri=texts,
    resource=shaped({"text": texts, "uri": texts}, blob=_data, mimeType=_types),
)
_messages = shaped(role=st.sampled_from(["user", "assistant"]), content=_blocks | some(_blocks))
results = mostly(
    shaped(
        {"description": texts, "resultType": st.just("input_required"), "inputRequests": any_json},
        messages=some(_messages),
    )
)
_entries = shaped(
    {
        "arguments": some(shaped({"required": st.booleans()}, name=texts)),
        "metadata": shaped(version=texts, deprecated=st.booleans()),
        "_meta": shaped(fastmcp=shaped(version=texts, versions=some(texts), tags=some(texts))),
    },
    name=texts,
)
listings = shaped({"nextCursor": texts, "ttlMs": st.floats()}, prompts=some(_entries))
