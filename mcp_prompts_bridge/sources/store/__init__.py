"""The store: added prompts, which prompts are disabled, and who changed what."""

from .journal import Change, StoreError
from .source import Store

__all__ = ["Change", "Store", "StoreError"]
