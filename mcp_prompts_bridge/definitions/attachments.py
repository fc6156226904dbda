"""The images, sounds and other files that a prompt names by path."""

import os
from base64 import b64encode
from pathlib import Path
from typing import Any
from urllib.parse import quote

from .._documents import located, read_bytes
from .._documents.values import CONTROL
from .._errors import ConfigError, LimitError
from .._media import media_type
from .._settings import Limits


class Attachments:
    """Reads paths relative to `folder`, which must stay inside `root`."""

    def __init__(self, folder: Path, root: Path, limits: Limits):
        self.paths: set[str] = set()
        """Each path that was asked for, found or not."""
        self._folder = folder
        self._root = root
        self._limits = limits
        self._data: dict[Path, str] = {}
        self._size = 0

    def block(self, kind: str, written: str, mime_type: str | None) -> dict[str, Any]:
        """The MCP content block that holds the file."""
        with located(repr(written[:200])):
            path = self._folder / written.replace("\\", "/")
            data = self._read(path)
            if kind == "file":
                # The name alone: where the folder is on this machine is none of a model's business.
                resource = {"uri": f"file:///{quote(path.name)}", "blob": data}
                stated = {"mimeType": mime_type} if mime_type else {}
                return {"type": "resource", "resource": resource | stated}
            mime_type = media_type(mime_type, path.name, data)
            if not mime_type.startswith(f"{kind}/"):
                raise ConfigError(f"it is {mime_type}, not {kind}. Use 'file', or give mime_type.")
            return {"type": kind, "data": data, "mimeType": mime_type}

    def _read(self, path: Path) -> str:
        if CONTROL.search(str(path)):
            raise ConfigError("a path cannot hold control characters. Write it with '/'.")
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(os.path.realpath(self._root)):
            raise ConfigError("a path must stay inside the folder of the prompts.")
        self.paths.add(os.path.normpath(path))
        if real not in self._data:
            if not os.path.isfile(real):
                raise ConfigError("there is no such file. A path starts at the prompt's own file.")
            self._data[real] = b64encode(read_bytes(real, self._limits.file_bytes)).decode()
        self._size += len(self._data[real])
        if self._size > (limit := self._limits.reply_bytes):
            raise LimitError(f"one file attaches more than Limits.reply_bytes, {limit:,} bytes.")
        return self._data[real]
