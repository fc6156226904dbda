"""Names that every framework and model API accepts."""

import keyword
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from hashlib import sha256

_UNSAFE = re.compile(r"[^A-Za-z0-9_]")


def safe_names(
    names: Iterable[str],
    *,
    reserved: Collection[str] = (),
    max_length: int = 64,
    spelling: Callable[[str], str] = str,
) -> dict[str, str]:
    """A distinct ASCII identifier for each name, by name. One that is already safe is kept.

    Names that would collide or be too long get a suffix from their own hash, so the result
    does not depend on their order. `spelling` is what a framework would do to a name anyway.
    """
    plain = {name: _identifier(spelling(name), reserved) for name in names}
    claims = Counter(plain.values())
    safe = {}
    for name, candidate in plain.items():
        salt = name
        if len(candidate) > max_length or (candidate != name and claims[candidate] > 1):
            stem = candidate[: max_length - 7].rstrip("_")
            while candidate in claims:
                salt = sha256(salt.encode()).hexdigest()
                candidate = f"{stem}_{salt[:6]}"
            claims[candidate] = 1
        safe[name] = candidate
    return safe


def safe_name(name: str, max_length: int = 64) -> str:
    """An ASCII identifier for a name that has no others beside it."""
    return safe_names([name], max_length=max_length)[name]


def _identifier(name: str, reserved: Collection[str]) -> str:
    candidate = _UNSAFE.sub("_", name)
    if not candidate[:1].isalpha():
        candidate = f"p_{candidate}"
    return f"{candidate}_" if keyword.iskeyword(candidate) or candidate in reserved else candidate
