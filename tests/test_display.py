from html.parser import HTMLParser

from hypothesis import given
from hypothesis import strategies as st

from mcp_prompts_bridge import (
    ArgumentInfo,
    Audio,
    File,
    Image,
    Message,
    PromptInfo,
    PromptList,
    RenderedPrompt,
    ServerUnavailableError,
    Text,
)


class Page(HTMLParser):
    """What a browser makes of a value's HTML."""

    def __init__(self, value):
        super().__init__()
        self.structure, self.sources, self.texts = [], [], []
        self.feed(value._repr_html_())
        self.close()

    def handle_starttag(self, tag, attributes):
        self.structure.append((tag, [name for name, _ in attributes]))
        self.sources += [(tag, value) for name, value in attributes if name == "src"]

    def handle_data(self, data):
        self.texts += filter(None, [data.strip()])


def everything(text):
    """Each kind of value, with `text` wherever a source can put some."""
    parts = Text(text), Image(text, text, uri=text), Audio(text, text), File(text, text, uri=text)
    argument = ArgumentInfo(text, description=text, type=text, default=text, enum=(text,))
    fields = {"version": text, "description": text}
    info = PromptInfo(text, text, title=text, tags=(text,), arguments=(argument,), **fields)
    listing = PromptList([info], {text: ServerUnavailableError(text)})
    return RenderedPrompt(text, text, (Message("user", parts),), **fields), info, listing


markup = st.sampled_from(["<script>", "</div>", '" onerror="x', "'", "<!--", "&lt;", "<img src=x>"])


@given(st.lists(markup, min_size=1, max_size=3).map("".join))
def test_a_sources_text_stays_text(text):
    for hostile, plain in zip(everything(text), everything("plain"), strict=True):
        assert Page(hostile).structure == Page(plain).structure
        assert text in Page(hostile).texts


def test_a_rendered_prompt_shows_roles_text_and_media_in_order():
    image, audio = Image.from_bytes(b"1", "image/png"), Audio.from_bytes(b"22", "audio/wav")
    pdf = File.from_bytes(b"333", "application/pdf", uri="https://a.test/terms.pdf")
    messages = Message("system", (Text("Be\n  brief"),)), Message("user", (image, audio, pdf))

    page = Page(RenderedPrompt("team", "review", messages, origin="stale"))

    assert page.texts == [
        *("review", "from team", "stale", "system", "Be\n  brief", "user"),
        *("image/png, 1 bytes", "audio/wav, 2 bytes", "terms.pdf, application/pdf, 3 bytes"),
    ]
    assert page.sources == [("img", image.data_url), ("audio", audio.data_url)]


def test_a_listing_and_an_entry_show_arguments_and_state():
    arguments = ArgumentInfo("code", required=True), ArgumentInfo("n", type="integer", default=0)
    info = PromptInfo("team", "review", deprecated=True, enabled=False, arguments=arguments)
    listing = PromptList([info], {"far": ServerUnavailableError("no answer.", server="far")})

    assert {"deprecated", "required", "optional, integer, by default 0"} <= set(Page(info).texts)
    assert {"disabled", "code", "n?", "Left out: server 'far': no answer."} <= {
        *Page(listing).texts
    }
    assert Page(PromptList()).texts == ["No prompts."]


def test_hidden_characters_are_shown_and_emoji_stay_whole():
    coder = "\U0001f469\u200d\U0001f4bb"
    rendered = RenderedPrompt("s", "p", (Message("user", (Text(f"{coder} a\u202eb"),)),))

    assert rf"{coder} a\u202eb" in Page(rendered).texts


def test_what_is_too_large_is_cut_and_says_so():
    long = Message("user", (Text("x" * 1_000_000), Image("A" * 20_000_000, "image/png")))
    rendered = RenderedPrompt("s", "p", (long, *[Message("user", (Text("y"),))] * 999))

    page = Page(rendered)

    assert len(rendered._repr_html_()) < 200_000
    assert {"... and 980,000 more characters", "... and 800 more messages"} <= set(page.texts)
    assert (
        Page(PromptList([PromptInfo("s", "p")] * 10_000)).texts[-1].endswith("9,800 more prompts")
    )
