"""Use any MCP prompt natively in agent frameworks."""

from ._bridge import Bridge
from ._change import Change
from ._content import Annotations, Audio, File, Image, Message, Part, Role, Text
from ._elicitation import Question
from ._errors import (
    ArgumentError,
    AuthError,
    BridgeError,
    ConfigError,
    LimitError,
    PolicyError,
    PromptNotFoundError,
    ServerError,
    ServerUnavailableError,
    StoreError,
    UnsupportedContentError,
)
from ._info import ArgumentInfo, PromptInfo, PromptList
from ._prompt import Prompt
from ._rendered import RenderedPrompt
from ._settings import Limits
from ._stats import PromptStats
from ._version import __version__ as __version__

__all__ = [
    "Annotations",
    "ArgumentError",
    "ArgumentInfo",
    "Audio",
    "AuthError",
    "Bridge",
    "BridgeError",
    "Change",
    "ConfigError",
    "File",
    "Image",
    "LimitError",
    "Limits",
    "Message",
    "Part",
    "PolicyError",
    "Prompt",
    "PromptInfo",
    "PromptList",
    "PromptNotFoundError",
    "PromptStats",
    "Question",
    "RenderedPrompt",
    "Role",
    "ServerError",
    "ServerUnavailableError",
    "StoreError",
    "Text",
    "UnsupportedContentError",
]
