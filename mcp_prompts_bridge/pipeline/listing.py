"""List the catalog."""

from dataclasses import replace
from typing import TYPE_CHECKING

from .._errors import BridgeError
from .._info import Filter, PromptInfo, PromptList
from .._telemetry import log
from ..sources import Freshness
from .policy import is_denied, is_disabled
from .resolve import Found
from .servers import Sources, survey

if TYPE_CHECKING:
    from ..lock.verify import Verifier


async def list_prompts(
    sources: Sources, lock: "Verifier | None", wanted: Filter, skip_unavailable: bool
) -> PromptList:
    """The prompts that policy and the lock admit and the filter wants, in the sources' order."""
    servers = sources.select(wanted.server)
    disabled = await sources.disabled()
    name, description = (wanted.name or "").casefold(), (wanted.description or "").casefold()
    stated_tags = [wanted.tags] if isinstance(wanted.tags, str) else wanted.tags or ()
    tags = {tag.casefold() for tag in stated_tags}

    def is_wanted(prompt: PromptInfo) -> bool:
        return (
            (not name or name in prompt.name.casefold())
            and (not description or description in (prompt.description or "").casefold())
            and (not tags or tags.issubset(map(str.casefold, prompt.tags)))
        )

    prompts = PromptList()
    for server, view in (await survey(servers, Freshness.CURRENT)).items():
        if isinstance(view, BridgeError):
            if not skip_unavailable:
                raise view
            log.warning("Left out of the listing: %s", view)
            prompts.unavailable[server] = view
            continue
        for listed, versions in view.listing.versions.items():
            if is_denied(view.server, listed):
                continue
            for prompt in filter(is_wanted, versions if wanted.all_versions else versions[:1]):
                if is_disabled(view.listing, prompt, disabled):
                    if wanted.include_disabled:
                        prompts.append(replace(prompt, enabled=False))
                elif not lock or lock.shows(Found(*view, prompt, None)):
                    prompts.append(prompt)
    return prompts
