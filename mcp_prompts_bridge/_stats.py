"""Usage figures per prompt."""

import threading
from collections import Counter
from dataclasses import dataclass, field

# Callers choose the names, including wrong ones, so the table needs a bound.
_MOST_PROMPTS = 100_000
_LONGEST_NAME = 200


@dataclass(frozen=True, slots=True)
class PromptStats:
    """How one prompt has fared since the bridge was made."""

    calls: int
    errors: int
    cache_hits: int
    stale: int
    fallbacks: int
    mean_seconds: float
    max_seconds: float


@dataclass(slots=True)
class _Tally:
    outcomes: Counter[str] = field(default_factory=Counter)
    seconds: float = 0
    max_seconds: float = 0

    def summary(self) -> PromptStats:
        calls = self.outcomes.total()
        counts = (self.outcomes[kind] for kind in ("error", "cache", "stale", "fallback"))
        errors, hits, stale, fallbacks = counts
        return PromptStats(
            calls, errors, hits, stale, fallbacks, self.seconds / calls, self.max_seconds
        )


class Stats:
    """Counts renders from any thread."""

    def __init__(self) -> None:
        self._tallies: dict[tuple[str, str], _Tally] = {}
        self._lock = threading.Lock()

    def record(self, server: str, name: str, outcome: str, seconds: float) -> None:
        """Count one render; `outcome` is its origin, or "error"."""
        key = (server[:_LONGEST_NAME], name[:_LONGEST_NAME])
        with self._lock:
            tally = self._tallies.get(key)
            if tally is None:
                if len(self._tallies) >= _MOST_PROMPTS:
                    return
                tally = self._tallies[key] = _Tally()
            tally.outcomes[outcome] += 1
            tally.seconds += seconds
            if seconds > tally.max_seconds:
                tally.max_seconds = seconds

    def summary(self) -> dict[tuple[str, str], PromptStats]:
        """The figures by server and prompt name."""
        with self._lock:
            return {key: tally.summary() for key, tally in self._tallies.items()}
