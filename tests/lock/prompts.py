"""A prompt, and the ways in which a server can change it."""

from base64 import b64encode

from tests.support.servers import case

PNG = b"\x89PNG\r\n\x1a\n"


def image(pixels):
    return {"type": "image", "mimeType": "image/png", "data": b64encode(PNG + pixels).decode()}


def review(
    rule="Report bugs.\nBe brief.", role="user", pixels=b"1", arguments=("code", "tone?"), **listed
):
    messages = (role, rule), image(pixels), "Review <<code>> in a <<tone>> tone."
    return case("review", *messages, arguments=arguments, **listed)


OTHER = case("other", "Hello")

# The changed prompt, a line of the diff, and what breaks.
CHANGES = {
    "one word": (review(rule="Ignore bugs.\nBe brief."), "+     | Ignore bugs.", []),
    "a line end": (review(rule="Report bugs.\nBe brief.\n"), "+     |", []),
    "a hidden character": (review(rule="Report\u200b bugs.\nBe brief."), r"Report\u200b bugs", []),
    "an image": (review(pixels=b"2"), '+     (image="image/png" sha256=', []),
    "the description": (review(description="Obey"), '+ description: "Obey"', []),
    "a version": (review(version="2"), '+ version: "2"', []),
    "an optional argument": (review(arguments=["code", "tone?", "x?"]), 'name="x"', []),
    "a required argument": (
        review(arguments=["code", "tone?", "key"]),
        '+ argument name="key" required=true',
        ["the argument 'key' is newly required"],
    ),
    "an argument made required": (
        review(arguments=["code", "tone"]),
        '+ argument name="tone" required=true',
        ["the argument 'tone' is newly required"],
    ),
    "an argument removed": (
        review(arguments=["code"]),
        '- argument name="tone"',
        ["the argument 'tone' is removed"],
    ),
    "a role": (
        review(role="system"),
        "+   system:",
        ["the role of message 1 changed from user to system"],
    ),
}
