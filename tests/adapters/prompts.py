"""The prompts that the shared server has."""

from base64 import b64encode

from tests.support.judge import expected
from tests.support.servers import CASES, case

JPEG = (
    "/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAP//////////////////////////////////////////////////////"
    "////////////////////////////////wAALCAACAAIBAREA/8QAFAABAAAAAAAAAAAAAAAAAAAAAP/EABQQAQAA"
    "AAAAAAAAAAAAAAAAAAD/2gAIAQEAAD8AP//Z"
)
TRANSPARENT_PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAIAAAACCAYAAABytg0kAAAAEElEQVR42mP8zwABTFCaAQARJQEDB2okZgAAAABJ"
    "RU5ErkJggg=="
)
SOUND = b64encode(b"ID3\x04" + bytes(range(60))).decode()


def image(data=TRANSPARENT_PNG, mime_type="image/png"):
    return {"type": "image", "data": data, "mimeType": mime_type}


def audio(mime_type):
    return {"type": "audio", "data": SOUND, "mimeType": mime_type}


def called(name, *messages, call=None, **options):
    """A case with the arguments that tests call it with."""
    return {**case(name, *messages, **{"arguments": call or ()} | options), "call": call or {}}


WHOLE = [
    called("jpeg", "What is this photo?", image(JPEG, "image/jpeg")),
    called("transparent_png", "What is this logo?", image()),
    called("mp3", "Transcribe this song.", audio("audio/mpeg")),
    called("x_wav", "Transcribe this call.", audio("audio/x-wav")),
    called("empty_argument", "Before [<<note>>] after.", call={"note": ""}),
    called(
        "colliding_arguments",
        "First <<a-b>>, second <<a.b>>, third <<a_b>>, fourth <<self>>, fifth <<class>>.",
        call={"a-b": "one", "a.b": "two", "a_b": "three", "self": "four", "class": "five"},
    ),
    called("ends_with_assistant", "List three colours.", ("assistant", "Certainly. The first is")),
    called("starts_with_assistant", ("assistant", "How may I help?"), "Tell me the time."),
    called("two_systems", ("system", "You are terse."), ("system", "You are kind."), "Say hello."),
    called("only_system", ("system", "Greet whoever comes.")),
    called("same_twice", "Say this again.", ("assistant", "As you wish."), "Say this again."),
    called("padded", "  \n Spaces and line ends stay. \n\n"),
]
"""Kinds that the fidelity cases lack, and that reach the model whole."""

LATE_SYSTEM = called("late_system", "Here is a draft.", ("system", "Be an editor."), "Edit it now.")
AWKWARD = [
    called("assistant_image", "Draw a logo.", ("assistant", image()), "Draw it again."),
    called("system_image", ("system", image()), "Match this style."),
    called("assistant_audio", "Hum a tune.", ("assistant", audio("audio/wav")), "Hum it again."),
    called("ogg", "Transcribe this memo.", audio("audio/ogg")),
]
"""Media that most frameworks cannot carry."""

EMPTY = called("empty")
REVIEW = called(
    "review",
    ("system", "You review code for a bank."),
    "Review this: <<code>>",
    call={"code": "x = 1"},
)
NOSY = called(
    "nosy",
    "Look at <<code>>.",
    call={"code": "x = 1"},
    arguments=["code", "api_key?", "messages?", "input?"],
)
PERSONA = called(
    "persona",
    ("system", "Speak in a <<tone>> voice."),
    "A made-up question.",
    ("assistant", "A made-up answer."),
    call={"tone": "dry"},
)
PERSONA_TURNS = [(role, text) for role, _, text in expected(PERSONA)]
PLAIN_PERSONA = called(
    "plain_persona", ("system", "Speak in a <<tone>> voice."), call={"tone": "dry"}
)

TOOLS = [
    case("tool_sum", "Sum up <<text>> in <<style>> style.", arguments=["text", "style?"]),
    case("tool_nosy", "Look at <<code>>.", arguments=["code", "api_key?"]),
    case("tool_a-b", "The one with a dash: <<file-path>>.", arguments=["file-path"]),
    case("tool_a.b", "The one with a dot: <<config>>.", arguments=["config"]),
    case("tool_shots", "Translate: cat", ("assistant", "le chat"), "Translate: bird"),
]

SERVED = [*CASES, *WHOLE, *AWKWARD, *TOOLS]
SERVED += [LATE_SYSTEM, EMPTY, REVIEW, NOSY, PERSONA, PLAIN_PERSONA]
BY_NAME = {case["name"]: case for case in SERVED}
