"""Cut a byte stream into lines, in linear time and bounded memory."""

from collections.abc import Iterator
from typing import NamedTuple

EDGE = 200


class Oversized(NamedTuple):
    """Stands for a line past the limit: first with its start, and when it ends, with its end."""

    edge: bytes
    is_start: bool


class Lines:
    """Takes chunks, and gives each line as it is completed."""

    def __init__(self, limit: int):
        self._limit = limit
        self._line = bytearray()
        self._skipping = False

    def feed(self, chunk: bytes) -> Iterator[bytearray | Oversized]:
        """The lines that `chunk` completes, without their line feeds."""
        start = 0
        while start < len(chunk):
            end = chunk.find(b"\n", start)
            self._line += chunk[start:] if end < 0 else chunk[start:end]
            if not self._skipping and len(self._line) > self._limit:
                self._skipping = True
                yield Oversized(bytes(self._line[:EDGE]), is_start=True)
            if self._skipping:
                self._line = self._line[-EDGE:]
            if end < 0:
                return
            line, skipped = self._line, self._skipping
            self._line, self._skipping, start = bytearray(), False, end + 1
            yield Oversized(bytes(line), is_start=False) if skipped else line
