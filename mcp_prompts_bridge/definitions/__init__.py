"""The format of local prompts, which prompt files and the store share."""

from .documents import prompts_in
from .folders import read_definitions
from .model import Definition
from .parsing import parse_definition
from .prompt_set import PromptSet

__all__ = ["Definition", "PromptSet", "parse_definition", "prompts_in", "read_definitions"]
