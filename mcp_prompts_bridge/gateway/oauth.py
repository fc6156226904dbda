"""Turn an OAuth access token, a JWT, into a caller."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jwt
from cachetools import TTLCache

from .._errors import ServerUnavailableError
from .._telemetry import log
from .callers import Caller, token_digest
from .settings import OAuth

# No HMAC: a key that the JWKS publishes would let anyone sign.
_ALGORITHMS = [f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_ALGORITHMS.append("EdDSA")
_CLOCK_SKEW = 30
_FETCH_SECONDS = 5


class JwtVerifier:
    """Checks signature, issuer, audience and lifetime, and remembers a good token for a minute."""

    def __init__(self, settings: OAuth):
        self._settings = settings
        self._keys = jwt.PyJWKClient(settings.jwks_url, timeout=_FETCH_SECONDS)
        self._verified: TTLCache[bytes, tuple[Caller, float]] = TTLCache(10_000, 60)
        # Threads of its own, so that a slow issuer holds up nobody with another credential.
        self._threads = ThreadPoolExecutor(2, "mcp-prompts-jwks")
        self._next_attempt = 0.0

    async def caller(self, token: str) -> Caller | None:
        """The token's holder; None if it is not valid. Raises if the keys cannot be had."""
        key = token_digest(token)
        known, expires = self._verified.get(key, (None, 0))
        if time.time() < expires:
            return known
        try:
            key_id = jwt.get_unverified_header(token).get("kid", "")
            loop = asyncio.get_running_loop()
            signer = await loop.run_in_executor(self._threads, self._signer, key_id)
            claims = jwt.decode(
                token,
                signer,
                _ALGORITHMS,
                issuer=self._settings.issuer,
                audience=self._settings.audience,
                leeway=_CLOCK_SKEW,
                options={"require": ["exp", "sub"]},
            )
        except (jwt.PyJWTError, OSError, ValueError) as error:
            log.info("A token was refused: %s.", type(error).__name__)
            return None
        caller = self._holder(claims)
        self._verified[key] = caller, float(claims["exp"])
        return caller

    def _signer(self, key_id: str) -> jwt.PyJWK:
        # After a failure, those in the queue do not each wait for a timeout of their own.
        if time.monotonic() >= self._next_attempt:
            try:
                self._keys.get_signing_keys()
            except (jwt.PyJWTError, OSError, ValueError) as error:
                log.warning("The JWKS cannot be read: %s", error)
                self._next_attempt = time.monotonic() + _FETCH_SECONDS
            else:
                return self._keys.get_signing_key(key_id)
        raise ServerUnavailableError("The token issuer's keys cannot be read.")

    def _holder(self, claims: dict[str, Any]) -> Caller:
        claim, offered = self._settings.claim, self._settings.grants
        if offered is None:
            return Caller(claims["sub"])
        stated = claims.get(claim)
        # Only scopes are a list in a string. The group "not admins" is not the group "admins".
        if isinstance(stated, str):
            stated = stated.split() if claim in ("scope", "scp") else [stated]
        held = stated if isinstance(stated, list) else []
        grants = [grant for value, grant in offered.items() if value in held]
        patterns = tuple(pattern for grant in grants for pattern in grant.prompts)
        return Caller(claims["sub"], patterns, any(grant.admin for grant in grants))
