"""What a config's variables and relative paths stand for."""

import os
import re
from pathlib import Path
from typing import Any

from .._documents import located, read_text
from .._documents.values import CONTROL
from .._errors import ConfigError
from .._settings import Limits

_CLIENT_FOLDERS = frozenset(
    [
        ".vscode",
        ".cursor",
        ".codex",
        ".gemini",
        ".claude",
        ".roo",
        ".zed",
        ".windsurf",
        ".amazonq",
        ".kiro",
        ".continue",
    ]
)
_VARIABLE = re.compile(
    r"\$\$\{"  # $${, which stands for a literal ${
    r"|\$\{(?i:env:(?!-))?(?P<name>[A-Za-z_][\w.()-]*+|/)"  # ${NAME} or ${env:NAME},
    r"(?::-(?P<default>(?:[^{}]|\{[^{}]*+\})*+))?\}"  # perhaps with :-default
    r"|\{env:(?P<opencode>\w++)\}"  # {env:NAME}
    r"|\$\{\{ *+secrets\.(?P<continue>\w++) *+\}\}"  # ${{ secrets.NAME }}
    r"|(?P<foreign>\$\{[a-z]\w*+:[^{}]*+\}|\$\{\{[^{}]*+\}\}|\{file:[^{}]++\})"  # ${input:id} etc.
)
_BARE_VARIABLE = re.compile(r"\$([A-Za-z_]\w*)")
# A line of an envFile: the name, and its value in double quotes, in single ones or bare.
_ASSIGNMENT = re.compile(
    r"""\s*(?:export\s+)?([\w.-]+)\s*=\s*+(?:"([^"]*)"|'([^']*)'|(?!["'])(\S*+(?:\s++[^\s#]\S*+)*+))"""
    r"\s*(?:#.*)?"
)


class Unusable(ConfigError):
    """A fault of the surroundings, not of the file. It fails only the server that it is in."""


class Project:
    """The folder that a config belongs to: its own, or the one above a client's folder."""

    def __init__(self, config: str | os.PathLike[str]):
        self.config = Path(os.path.abspath(os.path.expanduser(config)))
        self.folder = self.config.parent
        self.client = None
        for folder in self.config.parents[:2]:
            # Kiro and Continue keep their configs one folder further down.
            is_own = folder == self.folder or self.folder.name in ("settings", "mcpServers")
            if is_own and folder.name.lower() in _CLIENT_FOLDERS:
                self.folder, self.client = folder.parent, folder.name.lower()
                break
        self._known = {
            "workspaceFolder": str(self.folder),
            "workspaceRoot": str(self.folder),
            "workspaceFolderBasename": self.folder.name,
            "userHome": os.path.expanduser("~"),
            "pathSeparator": os.sep,
            "/": os.sep,
        }

    def is_geminis(self, entry: dict[str, Any]) -> bool:
        """Whether an entry was written for Gemini, to judge by its folder or its spelling."""
        return self.client == ".gemini" or "httpUrl" in entry

    def expand(self, value: Any) -> Any:
        """`value` with the variables in each text replaced, in one pass."""
        if isinstance(value, dict):
            return {key: self.expand(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.expand(item) for item in value]
        if not isinstance(value, str):
            return value
        if self.client == ".gemini":
            value = _BARE_VARIABLE.sub(r"${\1}", value)
        return _VARIABLE.sub(self._value, value)

    def path(self, key: str, written: str, start: Path | None = None) -> Path:
        """The absolute form of a path, which may have been written on Windows."""
        if CONTROL.search(written):
            raise ConfigError(f"{key} has a control character. Write each backslash twice.")
        return (start or self.folder) / os.path.expanduser(written.replace("\\", "/"))

    def env_file(self, written: str) -> dict[str, str]:
        """The variables in a file of `NAME=value` lines."""
        path, variables = self.path("envFile", written), {}
        try:
            with located(path):
                lines = read_text(path, Limits().file_bytes).split("\n")
                for number, line in enumerate(lines, 1):
                    if match := _ASSIGNMENT.fullmatch(line):
                        variables[match[1]] = match[2] or match[3] or match[4] or ""
                    elif line.strip() and not line.lstrip().startswith("#"):
                        raise ConfigError(f"line {number} is not NAME=value.")
        except ConfigError as error:
            raise Unusable(f"its envFile {error.reason}") from None
        return variables

    def _value(self, match: re.Match[str]) -> str:
        if match["foreign"]:
            raise Unusable(
                f"only its own client can fill in {match[0]}. "
                "Use an environment variable in its place, as ${env:NAME}."
            )
        name, default = match["name"] or match["opencode"] or match["continue"], match["default"]
        if name is None:
            return "${"
        if name in self._known:
            return self._known[name]
        if default is None:
            return variable(name)
        return os.environ.get(name) or _VARIABLE.sub(self._value, default)


def variable(name: str) -> str:
    """The value of an environment variable that must be set."""
    if name not in os.environ:
        raise Unusable(f"the environment variable {name} is not set.")
    return os.environ[name]
