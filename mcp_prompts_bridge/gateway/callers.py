"""Who is calling, and what they may see."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from hashlib import sha256

SCOPE_KEY = "mcp_prompts_bridge.caller"
"""Where the ASGI scope of a request holds its `Caller`."""


@dataclass(frozen=True, slots=True)
class Caller:
    """An identity and its rights. Without a name it is anonymous, or over stdio the local user."""

    name: str | None
    patterns: tuple[str, ...] = ("*",)
    is_admin: bool = False

    def sees(self, name: str) -> bool:
        """Whether a served name matches. That never depends on whether the prompt exists."""
        return "*" in self.patterns or any(fnmatchcase(name, each) for each in self.patterns)

    def may_see_under(self, prefix: str) -> bool:
        """Whether a name that starts so might match, to judge by each pattern's fixed beginning."""
        heads = (re.split(r"[*?[]", each)[0] for each in self.patterns)
        return any(head.startswith(prefix) or prefix.startswith(head) for head in heads)


def token_digest(token: str) -> bytes:
    """What a token is looked up by, so that the time of a look-up says nothing about it."""
    return sha256(token.encode()).digest()
