"""Keep secrets out of the lockfile and its diffs. A false alarm costs only readability."""

import re
from collections.abc import Container, Iterable, Mapping
from typing import Any

from .._info import PromptInfo
from .._rendered import RenderedPrompt
from .._settings import ServerSettings
from .._steps import settled
from ..guards._scanner import texts
from ..guards._secrets import find_secret
from .entry import Digest, Json, Sample, messages_of, wire_text

_SHORTEST_CREDENTIAL = 8
_SECRET_WORD = r"(?:password|passwd|passphrase|secret|token|credentials?|api[_ -]?key)"
_SECRET_NAME = re.compile(rf"{_SECRET_WORD}$|^authorization$", re.IGNORECASE)
# As in `password = hunter22`: a value of eight characters or more, with a digit.
_ASSIGNMENT = re.compile(rf"{_SECRET_WORD}[\"' ]{{0,3}}[:=][\"' ]{{0,3}}(?=\S{{0,40}}\d)\S{{8}}")


class Concealer:
    """Replaces what looks like a secret with its digest."""

    def __init__(self, credentials: Iterable[str] = ()):
        self._credentials = {c for c in credentials if len(c) >= _SHORTEST_CREDENTIAL}

    @classmethod
    async def for_server(cls, settings: ServerSettings) -> "Concealer":
        """One that also knows the entry's own credentials, which a server may echo."""
        if not (settings.command or settings.url):
            return cls()
        from ..sources.mcp.scrub import credentials

        headers = settings.headers
        return cls(
            credentials(settings, await settled(headers()) if callable(headers) else headers)
        )

    def definition(self, value: Any) -> Any:
        """A definition without its secret values. Names stay, since diffs go by them."""
        if isinstance(value, dict):
            hidden: Json = {k: v if k == "name" else self.definition(v) for k, v in value.items()}
            if "default" in value and _SECRET_NAME.search(value["name"]):
                hidden["default"] = Digest.of(value["default"])
            return hidden
        if isinstance(value, list):
            return list(map(self.definition, value))
        return Digest.of(value) if isinstance(value, str) and self._is_secret(value) else value

    def knowing(self, prompt: PromptInfo) -> "Concealer":
        """One that also knows the prompt's secret defaults, which its messages may show."""
        secret = (a for a in prompt.arguments if a.default and _SECRET_NAME.search(a.name))
        concealer = Concealer()  # Not as its argument: a default is a secret however short.
        concealer._credentials = self._credentials | {wire_text(a.default) for a in secret}
        return concealer

    def sample(
        self, arguments: Mapping[str, str], rendered: RenderedPrompt, configured: Container[str]
    ) -> Sample:
        """A sample; if it holds a secret, with only its roles left readable.

        Only `configured` values are hidden, because only those can be had again to send them.
        """
        secret = {
            name
            for name, value in arguments.items()
            if value in configured and (_SECRET_NAME.search(name) or self._is_secret(value))
        }
        messages = messages_of(rendered)
        if secret or any(self._is_secret(text) for _, text in texts(rendered)):
            messages = [message | {"parts": Digest.of(message["parts"])} for message in messages]
        kept = {k: Digest.of(v) if k in secret else v for k, v in sorted(arguments.items())}
        return Sample(kept, messages)

    def accepts(self, suggestion: str) -> bool:
        """Whether a server's suggestion may be written down as a sample."""
        return not self._is_secret(suggestion)

    def _is_secret(self, text: str) -> bool:
        return (
            any(credential in text for credential in self._credentials)
            or find_secret(text) is not None
            or _ASSIGNMENT.search(text.lower()) is not None
        )
