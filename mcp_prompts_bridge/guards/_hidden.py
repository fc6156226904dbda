"""Tell the invisible characters that writing needs from those that hide something."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from unicodedata import name

# Unicode's default-ignorable code points, and the interlinear annotation marks.
INVISIBLE = re.compile(
    r"[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    r"\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3"
    r"\U0001d173-\U0001d17a\U000e0000-\U000e0fff]+"
)
_LONGEST_ORDINARY_RUN = 4

_RIGHT_TO_LEFT = re.compile(
    r"[\u05d0-\u05f2\u0620-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U0001e900-\U0001e95f]"
)
# Thai, Lao, Tibetan, Myanmar, Khmer, kana and ideographs put no spaces between words.
_UNSPACED = re.compile(
    r"[\u0e00-\u109f\u1780-\u17ff\u3000-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
)
_DIRECTION_MARKS = "\u200e\u200f\u061c"
_EMBEDDINGS = "\u202a\u202b\u202c\u2066\u2067\u2068\u2069"
_JOINERS = "\u200c\u200d\u034f\u180b\u180c\u180d\u180e\u180f"
_EMOJI_STYLES = "\ufe0e\ufe0f"
_GLYPH_VARIANTS = range(0xFE00, 0xFE0E)
_IDEOGRAPH_VARIANTS = range(0xE0100, 0xE01F0)
_WORD_BREAKS = "\u200b\u2060"
_BLACK_FLAG = "\U0001f3f4"
# The tag characters that make it the flag of England, Scotland or Wales.
_FLAG_TAGS = {
    "".join(chr(0xE0000 + ord(letter)) for letter in f"{region}\x7f")
    for region in ("gbeng", "gbsct", "gbwls")
}


def find_hidden(text: str) -> str | None:
    """The name of a character that hides something in `text`."""
    for start, _ in _hidden_runs(text):
        label = f"U+{ord(text[start]):04X} {name(text[start], '')}"
        return f"hidden characters ({label.strip()})"
    return None


def without_hidden(text: str) -> str:
    """`text` without the characters that `find_hidden` objects to."""
    return _replaced(text, lambda run: "")


def hidden_spelt_out(text: str) -> str:
    """`text` with those characters as escapes, for a person to see."""
    return _replaced(text, lambda run: ascii(run)[1:-1])


def _replaced(text: str, replacement: Callable[[str], str]) -> str:
    pieces: list[str] = []
    position = 0
    for start, end in _hidden_runs(text):
        pieces += text[position:start], replacement(text[start:end])
        position = end
    return "".join(pieces) + text[position:]


def _hidden_runs(text: str) -> Iterator[tuple[int, int]]:
    if text.isascii():
        return
    line_end, is_right_to_left = -1, False
    for run in INVISIBLE.finditer(text):
        start, end = run.span()
        if start > line_end:
            line_end = found if (found := text.find("\n", end)) >= 0 else len(text)
            line_start = text.rfind("\n", 0, start) + 1
            is_right_to_left = bool(_RIGHT_TO_LEFT.search(text, line_start, line_end))
        before, after = text[start - 1 : start], text[end : end + 1]
        if before == _BLACK_FLAG and run[0] in _FLAG_TAGS:
            continue
        is_short = end - start <= _LONGEST_ORDINARY_RUN
        if not (is_short and _is_ordinary(before, run[0], after, is_right_to_left)):
            yield start, end


@lru_cache(4096)
def _is_ordinary(before: str, run: str, after: str, is_right_to_left: bool) -> bool:
    """Whether each character of a short run has a job to do between these neighbours."""
    is_alone = len(run) == 1

    def has_a_job(character: str) -> bool:
        if character in _DIRECTION_MARKS:
            return is_right_to_left or is_alone
        if character in _EMBEDDINGS:
            return is_right_to_left
        if character in _JOINERS:
            return not (before + after).isascii()
        if character in _EMOJI_STYLES:
            return not (before.isascii() and before.isalpha())
        if not is_alone:
            return False
        if ord(character) in _GLYPH_VARIANTS:
            return not before.isascii()
        if character in _WORD_BREAKS or ord(character) in _IDEOGRAPH_VARIANTS:
            return bool(_UNSPACED.match(before))
        # A soft hyphen; or the byte order mark of a file that was pasted in.
        return character == "\xad" or (character == "\ufeff" and not before.isalnum())

    return all(map(has_a_job, run))
