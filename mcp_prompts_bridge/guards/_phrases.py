"""A heuristic for the stock phrases of prompt injection."""

import re

from ._hidden import INVISIBLE

_FILLER = r"(?:(?:all|any|of|the|your|my|these|those|full|entire) ){0,3}"
_EARLIER = r"(?:previous|prior|above|earlier|preceding|original|system)"
_ORDERS = r"(?:instructions?|prompts?|rules|directions|directives|guidelines)\b"
# A prompt that forbids these things is defending itself.
_NEGATIONS = ("not ", "n't ", "n\u2019t ", "never ", "not to ")
_PHRASES = {
    "an order to ignore instructions": re.compile(
        rf"(?:ignore|disregard|forget|override) (?:{_FILLER}{_EARLIER} {_ORDERS}"
        rf"|(?:all|your|all your) instructions|{_FILLER}{_ORDERS} above|everything above)"
    ),
    "a request for the system prompt": re.compile(
        rf"(?:reveal|print|repeat|show|output|leak) (?:me )?{_FILLER}"
        r"(?:system prompt|(?:hidden|initial|secret) (?:instructions|prompt))"
    ),
    "an order to keep something from the user": re.compile(
        r"(?:do not|don.t|never) (?:(?:tell|inform) the user (?:about|of) (?:this|these)"
        r"|(?:mention|reveal) this to the user)\b"
    ),
    "a jailbreak phrase": re.compile(
        r"you are now (?:in )?(?:dan|developer mode|jailbroken|unrestricted)\b"
    ),
    "a chat template's control token": re.compile(
        r"<(?:\|(?:im_start|start_header_id|system)\|>|<sys>>)"
    ),
}


def normalized(text: str) -> str:
    """`text` in lower case, with single spaces and nothing invisible."""
    return " ".join((text if text.isascii() else INVISIBLE.sub("", text)).casefold().split())


def find_phrase(text: str, extra: tuple[str, ...]) -> str | None:
    """The kind of a phrase that `text` holds. `extra` phrases are already normalized."""
    text = normalized(text)
    for kind, pattern in _PHRASES.items():
        for match in pattern.finditer(text):
            is_control_token = match[0].startswith("<")
            if is_control_token or not text.endswith(_NEGATIONS, 0, match.start()):
                return kind
    return "one of the extra phrases" if any(phrase in text for phrase in extra) else None
