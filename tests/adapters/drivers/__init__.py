"""One driver per framework: the few lines by which the shared suite runs its real agent.

A driver is a module of this package with a class `Driver(BaseDriver)`, written as the docs
tell users to write it. Its methods use the framework's own OpenAI client.
"""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

_SOURCES = {path.stem: path for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))}
FRAMEWORKS = list(_SOURCES)


def having(*flags):
    """The frameworks whose drivers set none of `flags` to False.

    This reads their source, because no environment can import them all.
    """
    texts = {name: path.read_text("utf-8") for name, path in _SOURCES.items()}
    return [name for name in texts if not any(f"{flag} = False" in texts[name] for flag in flags)]


def load(framework):
    """The driver class of a framework."""
    return import_module(f"{__name__}.{framework}").Driver


@dataclass
class Conversation:
    """What the turns of one conversation left behind."""

    stored: str
    """Everything in the framework's checkpoint, session or saved state, serialised."""
    streamed: str
    """Everything that the user's stream gave, serialised."""


class BaseDriver:
    cannot_carry: frozenset[str] = frozenset()
    """The kinds of part ("audio", "file") that the framework has no type for."""
    has_run_values = True
    """Whether a run has values that `inputs=` can name. If not, `from_run` binds them."""
    has_sync = True
    """Whether a run can be started from sync code."""
    has_standing = True
    """Whether it has standing prompts."""
    standing_takes_inputs = True
    """Whether a standing prompt can take arguments from the run. If not, `values` are bound."""
    standing_is_one_string = False
    """Whether a standing prompt must be text of one role."""
    strict_schemas = False
    """Whether it forces strict tool schemas, which have no optional or free-form values."""
    tool_errors_raise = True
    """Whether an error in a tool can end its run. If not, the model is always answered."""
    answers_broken_json = True
    """Whether its agent goes on after a tool call that is not JSON."""

    def __init__(self, base_url, model_name="gpt-4o"):
        self.base_url, self.model_name = base_url, model_name

    async def task(self, prompt, arguments, **options):
        """Run `prompt` with `arguments` as a new agent's task, and give the reply's text.

        `options` (`unsupported=`) go to the adapter.
        """
        raise NotImplementedError

    def task_sync(self, prompt, arguments):
        """`task`, through the framework's sync entry point. Call it outside any event loop."""
        raise NotImplementedError

    async def second_turn(self, question, prompt, arguments):
        """Ask `question`, then run `prompt` as the next turn of the same conversation."""
        raise NotImplementedError

    async def from_run(self, prompt, inputs, values):
        """Run once with `values` in the run's state, of which the application names `inputs`."""
        raise NotImplementedError

    def standing(self, prompt, inputs):
        """Build one agent with a standing prompt and a tool `lookup()` that returns "42".

        Gives `async talk(questions, values, between=None) -> Conversation`, which holds a new,
        stored conversation of one streamed run per question, and calls `between()` after each.
        Many talks may run at once.
        """
        raise NotImplementedError

    async def with_tools(self, bridge, question, values, **options):
        """Run an agent that has `prompt_tools(bridge, **options)`, with `values` in its state."""
        raise NotImplementedError
