"""Judges whether a prompt reached the model whole."""

import base64
import re

from tests.support.replay_server import fill

# Part type -> (kind, the part's payload), for each OpenAI API. Any other part is malformed.
CHAT_PARTS = {
    "text": ("text", lambda part: part["text"]),
    "image_url": ("image", lambda part: from_data_url(part["image_url"]["url"])),
    "file": ("file", lambda part: from_data_url(part["file"]["file_data"])),
    "input_audio": ("audio", lambda part: from_audio(part["input_audio"])),
}
RESPONSES_PARTS = {
    "input_text": ("text", lambda part: part["text"]),
    "output_text": ("text", lambda part: part["text"]),
    "input_image": ("image", lambda part: from_data_url(part["image_url"])),
    "input_file": ("file", lambda part: from_data_url(part["file_data"])),
}
STRINGIFIED = re.compile(
    r"""^\[["'{]|Content\(|annotations=|["']type["']: ?["'](text|image|audio|resource)["']"""
)


def expected(case):
    """Yield (role, kind, payload) for each part that the model must get, in order."""
    for message in fill(case["messages"], case["call"]):
        content = message["content"]
        for block in content if isinstance(content, list) else [content]:
            if isinstance(block, str):
                block = {"text": block}
            elif block["type"] == "resource_link":
                block = case["resources"][block["uri"]]
            elif block["type"] == "resource":
                block = block["resource"]
            major = block.get("mimeType", "").split("/")[0]
            data = block.get("data") or block.get("blob")
            if "text" in block:
                yield message["role"], "text", block["text"]
            elif major == "text" or block["mimeType"] == "application/json":
                yield message["role"], "text", base64.b64decode(data).decode()
            else:
                yield message["role"], major if major in ("image", "audio") else "file", data


def from_data_url(url):
    match = re.fullmatch(r"data:[\w/+.-]+;base64,(.+)", url)
    if not match:
        raise ValueError(f"not a base64 data URL: {url[:30]}")
    return match[1]


def from_audio(audio):
    if audio["format"] not in ("wav", "mp3"):
        raise ValueError(f"audio format {audio['format']}")
    return audio["data"]


def arrived(request):
    """Yield (role, kind, payload) for each part of a Chat Completions or Responses request."""
    known = CHAT_PARTS if "messages" in request else RESPONSES_PARTS
    if request.get("instructions"):
        yield "system", "text", request["instructions"]
    items = request.get("messages") or request.get("input") or []
    for message in [{"role": "user", "content": items}] if isinstance(items, str) else items:
        role = "system" if message.get("role") == "developer" else message.get("role")
        content = message.get("content") or []
        if isinstance(content, str):
            yield role, "text", content
            continue
        for part in content:
            kind, payload = known[part["type"]]
            yield role, kind, payload(part)


def judge(case, request):
    """Return None if every part arrived once, in order, byte for byte, under its role and kind.

    Otherwise say what went wrong. A framework may add text of its own around the parts.
    """
    try:
        parts = list(arrived(request))
    except (KeyError, TypeError, ValueError) as error:
        return f"malformed part: {error!r}"
    wanted = list(expected(case))
    index = offset = 0
    for role, kind, payload in wanted:
        while index < len(parts):
            found = (
                parts[index][2].find(payload, offset) if parts[index][:2] == (role, kind) else -1
            )
            if found >= 0:
                offset = found + len(payload)
                break
            index, offset = index + 1, 0
        else:
            return f"no {role} {kind} part with {payload[:60]!r}"
    for _, _, payload in wanted:
        if len(payload) > 8 and sum(p[2].count(payload) for p in parts) > sum(
            w[2].count(payload) for w in wanted
        ):
            return f"sent twice: {payload[:60]!r}"
    if not any(STRINGIFIED.search(w[2]) for w in wanted) and any(
        STRINGIFIED.search(p[2]) for p in parts
    ):
        return "a protocol object was stringified into the text"
    return None
