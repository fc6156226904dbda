"""Render a standing prompt once per run."""

import weakref
from collections.abc import Callable, Mapping
from typing import Any

from mcp_prompts_bridge import Prompt, RenderedPrompt


class OncePerRun:
    """A prompt's render for each run, kept for as long as the run's object lives.

    `run` is any weakly referenceable object that lasts exactly one run; it need not be hashable.
    `arguments` is called only when the prompt is fetched.
    """

    def __init__(self, prompt: Prompt):
        self._prompt = prompt
        self._renders: dict[int, RenderedPrompt] = {}

    def render(self, run: object, arguments: Callable[[], Mapping[str, Any]]) -> RenderedPrompt:
        """The run's render, fetched at its first use."""
        return self._renders.get(id(run)) or self._keep(run, self._prompt.render(arguments()))

    async def arender(
        self, run: object, arguments: Callable[[], Mapping[str, Any]] = dict
    ) -> RenderedPrompt:
        """The async twin of `render`."""
        known = self._renders.get(id(run))
        return known or self._keep(run, await self._prompt.arender(arguments()))

    def __contains__(self, run: object) -> bool:
        return id(run) in self._renders

    def __reduce__(self) -> tuple[Any, ...]:
        return OncePerRun, (self._prompt,)  # A copy starts without the renders of live runs.

    def _keep(self, run: object, rendered: RenderedPrompt) -> RenderedPrompt:
        weakref.finalize(run, self._renders.pop, id(run), None)
        return self._renders.setdefault(id(run), rendered)
