"""Take a prompt's arguments from a run. Only what the application names ever leaves it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from mcp_prompts_bridge import ArgumentError, ConfigError, Prompt

Inputs: TypeAlias = Sequence[str] | Mapping[str, str] | Callable[[Any], Mapping[str, Any]] | None
"""Keys to take from the run, a mapping of argument to key, or a function of the run."""

_ABSENT = object()


class InputPicker:
    """An application's `inputs=`, checked once and applied to each run."""

    def __init__(self, prompt: Prompt, inputs: Inputs):
        if isinstance(inputs, str):
            raise ConfigError(f"inputs= takes a list of keys: [{inputs!r}].", prompt=prompt.name)
        self._prompt = prompt
        self._function = inputs if callable(inputs) else None
        self.keys: dict[str, str] = {}
        """The run's key for each argument."""
        if isinstance(inputs, Mapping):
            self.keys = dict(inputs)
        elif inputs is not None and not callable(inputs):
            self.keys = {key: key for key in inputs}

    def pick(
        self, run: Any, *, scopes: Sequence[Any] = (), allow_missing: bool = False
    ) -> dict[str, Any]:
        """The arguments of one run.

        A function gets `run`. A key is looked up in each of `scopes` in turn, by default in `run`,
        as a key of a mapping or else as an attribute. A None gives way to a later scope's value.
        """
        if self._function:
            arguments = self._function(run)
            if not isinstance(arguments, Mapping):
                raise ConfigError(
                    f"an inputs= function must return a mapping, not {type(arguments).__name__}.",
                    prompt=self._prompt.name,
                )
            return dict(arguments)
        found = {argument: _look_up(key, scopes or [run]) for argument, key in self.keys.items()}
        missing = tuple(argument for argument, value in found.items() if value is _ABSENT)
        if missing and not allow_missing:
            keys = ", ".join(repr(self.keys[argument]) for argument in missing)
            error = ArgumentError(
                f"inputs= names {keys}, which this run does not have. "
                "Give the run a value for each, or name only what it has.",
                server=self._prompt.server,
                prompt=self._prompt.name,
            )
            error.missing = missing
            raise error
        return {argument: value for argument, value in found.items() if value is not _ABSENT}


def _look_up(key: str, scopes: Sequence[Any]) -> Any:
    found = _ABSENT
    for scope in scopes:
        value = scope.get(key, found) if isinstance(scope, Mapping) else getattr(scope, key, found)
        if value is not None and value is not _ABSENT:
            return value
        found = value
    return found
