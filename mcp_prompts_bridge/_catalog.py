"""Management of a bridge's prompts."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._bridge import Bridge


class Catalog:
    """Adds, removes, enables and disables prompts."""

    def __init__(self, bridge: "Bridge"):
        self._bridge = bridge
