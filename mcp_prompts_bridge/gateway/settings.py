"""What a gateway was told: the `gateway` section of a config, or the options of `create_app`."""

import os
from collections.abc import Mapping
from ipaddress import ip_address
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    SecretStr,
    ValidationError,
    model_validator,
)

from .._documents.values import as_words
from .._errors import ConfigError
from .._settings import MIB

ADMIN_TOKEN_VARIABLE = "MCP_PROMPTS_ADMIN_TOKEN"


def is_loopback(host: str) -> bool:
    """Whether a name or an address means this machine only."""
    try:
        address = ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def problems(error: ValidationError) -> str:
    """Each place and cause of a failed validation, and none of its values."""
    found = (
        (".".join(map(str, each["loc"])), each["msg"].removeprefix("Value error, "))
        for each in error.errors()[:10]
    )
    return "; ".join(f"{place}: {cause}" if place else cause for place, cause in found) + "."


def _token(token: SecretStr) -> SecretStr:
    text = token.get_secret_value().strip()
    if not (text and text.isascii() and text.isprintable()):
        raise ValueError("a token must be one line of ASCII text, and not empty")
    return SecretStr(text)


def _protected_url(url: str) -> str:
    parts = urlsplit(url)
    host = parts.hostname or ""
    if not (host and (parts.scheme == "https" or (parts.scheme == "http" and is_loopback(host)))):
        raise ValueError("it must start with https://, unless it is on loopback")
    return url


_Token = Annotated[SecretStr, AfterValidator(_token)]
_Origin = Annotated[str, AfterValidator(lambda origin: origin.lower().rstrip("/"))]
# One text will do for a list, as it does in a server's `allow`.
_LISTED = BeforeValidator(lambda value: as_words("", value) if isinstance(value, str) else value)
_Words = Annotated[tuple[str, ...], _LISTED]
_Text = Annotated[str, Field(min_length=1)]


class Strict(BaseModel):
    """Input in which an unknown key is a mistake: a misspelt restriction must not be ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Grant(Strict):
    """What a credential allows."""

    prompts: _Words = ("*",)
    admin: bool = False

    @model_validator(mode="after")
    def _admins_see_everything(self) -> Self:
        if self.admin and self.prompts != ("*",):
            raise ValueError("an admin sees every prompt, so it takes no patterns")
        return self


class TokenGrant(Grant):
    """A static bearer token."""

    token: _Token


class OAuth(Strict):
    """Whose JWTs to accept. Each value of a token's `claim` selects one of `grants`."""

    jwks_url: Annotated[str, AfterValidator(_protected_url)]
    issuer: _Text
    audience: _Text
    claim: _Text = "scope"
    grants: dict[str, Grant] | None = None


class GatewaySettings(Strict):
    """Who may call, from where, and with how much."""

    admin_token: _Token | None = None
    callers: dict[str, TokenGrant] = {}
    oauth: OAuth | None = None
    anonymous: _Words | None = None
    hosts: _Words = ()
    origins: Annotated[tuple[_Origin, ...], _LISTED] = ()
    max_body_bytes: PositiveInt = 4 * MIB

    @classmethod
    def checked(cls, stated: Mapping[str, Any]) -> Self:
        """The settings, with the environment's admin token unless one is stated."""
        given = {key: value for key, value in stated.items() if value is not None}
        try:
            return cls.model_validate(
                {"admin_token": os.environ.get(ADMIN_TOKEN_VARIABLE) or None} | given
            )
        except ValidationError as error:
            raise ConfigError(f"the gateway's settings are wrong: {problems(error)}") from None

    @property
    def tokens(self) -> list[tuple[str, TokenGrant]]:
        """Each static token, under the name by which the history knows its holder."""
        admin = [TokenGrant(token=self.admin_token, admin=True)] if self.admin_token else []
        return [*(("admin", grant) for grant in admin), *self.callers.items()]

    @property
    def has_credentials(self) -> bool:
        """Whether any credential is configured."""
        return bool(self.tokens or self.oauth)

    @property
    def has_admin(self) -> bool:
        """Whether any credential allows management."""
        by_claim = (self.oauth.grants or {}).values() if self.oauth else ()
        return any(grant.admin for grant in (*(grant for _, grant in self.tokens), *by_claim))

    @model_validator(mode="after")
    def _tokens_differ(self) -> Self:
        holders: dict[SecretStr, str] = {}
        for name, grant in self.tokens:
            if grant.token in holders:
                raise ValueError(f"{holders[grant.token]!r} and {name!r} have the same token")
            holders[grant.token] = name
        return self
