"""Text shaped like secrets. It is put together here, so that no scanner flags the source."""

from itertools import cycle, islice


def filler(length, alphabet="aB3dE6gH9jK2mN5pQ8"):
    return "".join(islice(cycle(alphabet), length))


def pem(label, body=None, newline="\n"):
    dashes = "-" * 5
    return newline.join(
        [f"{dashes}BEGIN {label}{dashes}", body or filler(64), f"{dashes}END {label}{dashes}"]
    )


def in_tags(text):
    """`text` in the tag characters that models read and people do not see."""
    return "".join(chr(0xE0000 + ord(character)) for character in text)


TOKEN = "gh" + "p_" + filler(36)
PRIVATE = "PRIVATE" + " KEY"

SECRETS = {
    "aws": "AK" + "IA" + filler(16, "A2B3C4"),
    "aws-session": "AS" + "IA" + filler(16, "A2B3C4"),
    "github": TOKEN,
    "github-fine": "github" + "_pat_" + filler(22) + "_" + filler(59),
    "gitlab": "gl" + "pat-" + filler(20),
    "google": "AI" + "za" + filler(35),
    "google-oauth": "GOC" + "SPX-" + filler(28),
    "google-access": "ya" + "29." + filler(80),
    "openai": "s" + "k-" + filler(48),
    "openai-project": "s" + "k-proj-" + filler(40) + "_-" + filler(80),
    "anthropic": "s" + "k-ant-api03-" + filler(93) + "AA",
    "groq": "gs" + "k_" + filler(52),
    "hugging-face": "h" + "f_" + filler(34),
    "npm": "np" + "m_" + filler(36),
    "pypi": "py" + "pi-AgE" + filler(80),
    "sendgrid": "S" + "G." + filler(22) + "." + filler(43),
    "slack": "xo" + "xb-1234567890-" + filler(24),
    "stripe": "s" + "k_live_" + filler(24),
    "stripe-restricted": "r" + "k_live_" + filler(24),
    "jwt": ".".join(["ey" + "J" + filler(17), "ey" + "J" + filler(40), filler(43)]),
    "rsa": pem(f"RSA {PRIVATE}"),
    "pkcs8-crlf": pem(PRIVATE, newline="\r\n"),
    "openssh": pem(f"OPENSSH {PRIVATE}"),
    "pgp": pem(f"PGP {PRIVATE} BLOCK"),
    "encrypted": pem(f"RSA {PRIVATE}", f"Proc-Type: 4,ENCRYPTED\n\n{filler(64)}"),
    "key-in-json": pem(PRIVATE, newline="\\n"),
}

# The text around the secret, which redaction keeps.
FRAMED = [
    "aws_secret_access" + "_key = {}",
    "Account" + "Key={};",
    "Authorization: Bearer {}",
    "authorization: bearer {}",
    "postgres://app:{}@db.test/app",
    "https://hooks.slack.com/services/{}",
]
