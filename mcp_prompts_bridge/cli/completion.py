"""Shell completion of prompt names."""

import re
from contextlib import suppress

import click

from .._errors import BridgeError
from .target import Target

# A shell puts a completion on the command line as it is, so only these are offered.
_PLAIN = re.compile(r"\w[\w./:@+-]*")


def prompt_names(ctx: click.Context, _: click.Parameter, typed: str) -> list[str]:
    """Names from the files and the store given so far. Pressing Tab never starts a server."""
    given = ctx.params
    target = Target(given.get("sources") or (), given.get("config"), given.get("store"))
    names: set[str] = set()
    with ctx, suppress(BridgeError, click.UsageError, ImportError):
        bridge = target.bridge(lock=None)
        for server in bridge._pipeline.sources.all:
            if not server.is_remote:
                with suppress(BridgeError):
                    listed = bridge.list_prompts(server=server.name, include_disabled=True)
                    names.update(prompt.name for prompt in listed)
    return sorted(name for name in names if name.startswith(typed) and _PLAIN.fullmatch(name))
