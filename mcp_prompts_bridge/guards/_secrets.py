"""Recognise well-known formats of keys and tokens."""

import re
from functools import cache

MASK = "[REDACTED]"


def _word(prefix: str) -> str:
    """`prefix` at the start of a word, or after an escape of JSON or of a URL."""
    return rf"{prefix}(?:(?<![\w-]{prefix})|(?<=\\[nrt]{prefix})|(?<=%[0-9A-F]{{2}}{prefix}))"


# Each pattern starts with a literal, which `re` finds quickly. To stay linear, none can fail after
# an unbounded run in which it could start again. The group "secret" narrows what is masked.
_FORMATS = (
    (
        "a private key",
        r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?=.{0,200}?[A-Za-z0-9+/]{16})"
        r".*?(?:-----END [A-Z0-9 ]{0,50}-----|\Z)",
    ),
    ("an AWS access key", _word("A[KS]IA") + r"[A-Z0-9]{16}\b"),
    (
        "an AWS secret key",
        r"_(?i:secret_access_key)[\\\"' ]{0,9}[:=][\\\"' ]{0,9}(?P<secret>[A-Za-z0-9+/]{40,})",
    ),
    ("an Azure storage key", r"AccountKey=(?P<secret>[A-Za-z0-9+/]{40,}=*)"),
    ("a GitHub token", r"gh[pousr]_[A-Za-z0-9]{36,}"),
    ("a GitHub token", r"github_pat_\w{50,}"),
    ("a GitLab token", r"glpat-[\w-]{20,}(?:\.\w+)*"),
    ("a Google API key", _word("AIza") + r"[\w-]{35}(?![\w-])"),
    ("a Google OAuth secret", r"GOCSPX-[\w-]{28,}"),
    ("a Google access token", r"ya29\.[\w-]{30,}(?:\.[\w-]+)*"),
    (
        "a model provider's API key",
        _word("sk-") + r"(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20}|[A-Za-z0-9]{20})[\w-]*",
    ),
    ("a Groq API key", r"gsk_[A-Za-z0-9]{48,}"),
    ("a Hugging Face token", _word("hf_") + r"[A-Za-z0-9]{34,}"),
    ("an npm token", r"npm_[A-Za-z0-9]{36,}"),
    ("a PyPI token", r"pypi-AgE[\w-]{50,}"),
    ("a SendGrid key", r"SG\.[\w-]{22}\.[\w-]{43,}"),
    ("a Slack token", r"x(?:ox[abeprs]|app)-[0-9][A-Za-z0-9-]{9,}"),
    ("a Slack webhook", r"hooks\.slack\.com/services/(?P<secret>T\w{8,12}/B\w{8,12}/\w{20,})"),
    ("a Stripe key", r"sk_(?:live|test)_[A-Za-z0-9]{20,}"),
    ("a Stripe key", r"rk_(?:live|test)_[A-Za-z0-9]{20,}"),
    ("a JSON Web Token", _word("eyJ") + r"[\w-]{10,}+\.eyJ[\w-]{7,}+\.[\w-]{10,}"),
    (
        "a bearer token",
        r"earer (?<=[Bb]earer )(?=[A-Za-z_.~+/-]{0,40}[0-9])(?P<secret>[\w.~+/-]{20,}=*)",
    ),
    (
        "a password in a URL",
        # A port is no password: one before a query, or this machine's before a comma.
        r"://(?!(?:localhost|127\.0\.0\.1):\d{1,5},)"
        r"[^\s/:@\"]{0,100}+:(?!(?i:pass|password|pwd|secret|token|x+|\*+)@|[$<{\[]|%[s(])"
        r"(?!\d{1,5}\?[\w-]{1,50}+=)(?P<secret>[^\s/@\"]{3,200}+)@",
    ),
)


@cache
def _patterns() -> list[tuple[str, re.Pattern[str]]]:
    return [(kind, re.compile(pattern, re.ASCII | re.DOTALL)) for kind, pattern in _FORMATS]


def find_secret(text: str) -> str | None:
    """The kind of a secret that `text` holds, never the secret itself."""
    for kind, pattern in _patterns():
        if pattern.search(text):
            return kind
    return None


def redacted(text: str) -> str:
    """`text` with each secret masked."""
    for _, pattern in _patterns():
        text = pattern.sub(_masked, text)
    return text


def _masked(match: re.Match[str]) -> str:
    start, end = match.span(match.lastgroup or 0)
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]
