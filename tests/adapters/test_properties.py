"""Properties of safe names, and of the LangChain and Agents SDK converters."""

import keyword
import re

from hypothesis import given
from hypothesis import strategies as st

from mcp_prompts_adapters._names import safe_names
from mcp_prompts_bridge import Audio, File, Image, Message, RenderedPrompt, Text
from tests.support.judge import arrived

names = st.lists(st.text("ab_-.1é", max_size=14) | st.sampled_from(["self", "self_", "if", "if_"]))
text_parts = st.text(min_size=1).map(Text)
media_parts = st.builds(
    lambda data, kind: kind[0].from_bytes(data, kind[1]),
    st.binary(min_size=1),
    st.sampled_from([(Image, "image/gif"), (Audio, "audio/mpeg"), (File, "application/pdf")]),
)
messages = st.builds(
    Message, st.just("user"), st.lists(text_parts | media_parts, min_size=1).map(tuple)
) | st.builds(
    Message, st.sampled_from(["system", "assistant"]), st.lists(text_parts, min_size=1).map(tuple)
)
renders = st.lists(messages, min_size=1, max_size=5).map(
    lambda drawn: RenderedPrompt("server", "prompt", tuple(drawn))
)


@given(names)
def test_safe_names_are_distinct_identifiers_whatever_their_order(drawn):
    safe = safe_names(drawn, reserved=["self"], max_length=12)

    assert safe.keys() == set(drawn)
    assert len(set(safe.values())) == len(safe)
    for name in safe.values():
        assert re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,11}", name)
        assert name != "self"
        assert not keyword.iskeyword(name)
    assert safe == safe_names(reversed(drawn), reserved=["self"], max_length=12)


@given(names)
def test_a_name_that_is_safe_alone_is_kept_among_others(drawn):
    safe = safe_names(drawn)

    assert all(safe[name] == name for name in drawn if safe_names([name])[name] == name)


def parts_of(rendered):
    """What must arrive. A message that is all text arrives as one string."""
    for message in rendered.messages:
        all_text = all(isinstance(part, Text) for part in message.parts)
        for part in [Text(message.text)] if all_text else message.parts:
            payload = part.text if isinstance(part, Text) else part.base64
            yield message.role, type(part).__name__.lower(), payload


@given(renders)
def test_langchain_messages_hold_every_part(rendered):
    from langchain_openai.chat_models.base import _convert_message_to_dict

    from mcp_prompts_adapters.langgraph import to_messages

    request = {"messages": [_convert_message_to_dict(m) for m in to_messages(rendered)]}

    assert list(arrived(request)) == list(parts_of(rendered))


@given(renders)
def test_agents_sdk_items_hold_every_part(rendered):
    from agents.models.chatcmpl_converter import Converter

    from mcp_prompts_adapters.openai_agents import to_input

    request = {"messages": Converter.items_to_messages(to_input(rendered))}

    assert list(arrived(request)) == list(parts_of(rendered))
