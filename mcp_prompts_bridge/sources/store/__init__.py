"""The store: added prompts, which prompts are disabled, and who changed what."""

from .source import Store

__all__ = ["Store"]
