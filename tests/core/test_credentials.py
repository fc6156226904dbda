"""Credentials reach their server, under their own user, and nothing else."""

import asyncio
import contextvars
import json
import logging
import random
import socket
import sys
import traceback
import warnings

import psutil
import pytest

from mcp_prompts_bridge import (
    AuthError,
    BridgeError,
    ConfigError,
    Limits,
    ServerError,
    ServerUnavailableError,
)
from tests.support.servers import free_port, over_http, script, wait_until

pytestmark = pytest.mark.sdk

SECRET = "planted-7f3a9c21e5"


def seen(rendered):
    return json.loads(rendered.text)


def test_static_headers_follow_a_redirect_within_the_origin(puppet_url, open_bridge):
    bridge = open_bridge({"url": puppet_url.replace("mcp", "moved"), "headers": {"X-Key": "k"}})
    assert seen(bridge.get_prompt("mirror"))["headers"]["x-key"] == "k"


def test_credentials_never_follow_a_redirect_to_another_origin(puppet_url, open_bridge):
    bridge = open_bridge({"url": puppet_url, "headers": {"X-Key": SECRET}})
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        location = f"http://127.0.0.1:{elsewhere.getsockname()[1]}/mcp"
        with pytest.raises(ServerError, match="not followed"):
            bridge.get_prompt("raw", {"reply": "", "status": 307, "location": location})
        elsewhere.setblocking(False)
        with pytest.raises(BlockingIOError):
            elsewhere.accept()


def test_a_headers_function_is_called_for_each_call(puppet_url, open_bridge):
    tokens = iter("ab")

    async def headers():
        return {"X-Key": next(tokens)}

    mirror = open_bridge({"url": puppet_url, "headers": headers}).prompt("mirror")
    assert [seen(mirror.render())["headers"]["x-key"] for _ in range(2)] == ["a", "b"]
    with pytest.raises(AuthError, match="headers function raised"):
        mirror.render()


@pytest.mark.anyio
@pytest.mark.parametrize(("connections", "renders"), [(32, 1000), (4, 100)])
async def test_nothing_crosses_between_users(connections, renders, open_bridge):
    user, port = contextvars.ContextVar("user"), free_port()
    chance = random.Random(0)

    def sockets():
        return sum(c.raddr[1:] == (port,) for c in psutil.Process().net_connections())

    async def act_as(name):
        user.set(name)
        for _ in range(renders // 20):
            await asyncio.sleep(chance.random() / 1000)
            value = str(chance.randrange(3))
            mirrored = seen(await bridge.aget_prompt("mirror", {"value": value}))
            assert mirrored["headers"]["x-user"] == name
            assert mirrored["params"]["arguments"] == {"value": value}
        assert [info.name for info in await bridge.alist_prompts()] == ["raw", "mirror", name]

    with over_http(script("puppet_server.py"), port) as url:
        entry = {"url": url, "headers": lambda: {"X-User": user.get()}}
        bridge = open_bridge(entry, ttl=600, limits=Limits(connections=connections))
        await asyncio.gather(*(act_as(f"user-{number}") for number in range(20)))
        wait_until(lambda: sockets() <= 2 * min(connections, 20))
    stats = bridge.stats()["default", "mirror"]
    assert stats.calls == renders
    assert stats.cache_hits >= 940 or connections < 20


class Tokens:
    """The SDK's token storage, in memory."""

    tokens = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens


def client_credentials(url, secret):
    from mcp.client.auth.extensions.client_credentials import ClientCredentialsOAuthProvider

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # 2.x asks for an issuer, which 1.30 may not take.
        return ClientCredentialsOAuthProvider(url, Tokens(), "app", secret)


def test_oauth_client_credentials_are_exchanged_and_renewed(open_bridge):
    with over_http(script("oauth_server.py")) as url:
        bridge = open_bridge({"url": url, "auth": client_credentials(url, "open-sesame")})
        tokens = [bridge.get_prompt(name).text for name in ("token", "revoke", "token")]
        assert tokens == ["token-1", "token-1", "token-2"]

        with pytest.raises(AuthError, match="OAuthTokenError"):
            open_bridge({"url": url, "auth": client_credentials(url, SECRET)}).list_prompts()


def test_auth_of_the_wrong_kind_is_explained(puppet_url, open_bridge):
    with pytest.raises(ConfigError, match=r"httpx2?\.Auth"):
        open_bridge({"url": puppet_url, "auth": "token"}).list_prompts()


def test_a_planted_secret_appears_in_no_log_repr_or_error(puppet_url, open_bridge, caplog):
    caplog.set_level(logging.INFO)
    caplog.set_level(logging.DEBUG, "mcp_prompts_bridge")
    leaky = "import os, sys; sys.exit('bad key ' + os.environ['KEY'])"
    tail = f"/{SECRET}-path/mcp?key={SECRET}-query"
    url = puppet_url.replace("//", f"//me:{SECRET}-password@").replace("/mcp", tail)
    bridge = open_bridge(
        servers={
            "web": {"url": url, "headers": {"X-Key": f"Bearer {SECRET}-header"}},
            "gone": {"url": f"http://127.0.0.1:{free_port()}{tail}"},
            "child": {"command": sys.executable, "args": ["-c", leaky], "env": {"KEY": SECRET}},
        },
        timeout=2,
    )
    echo = json.dumps(
        {"id": "ID", "error": {"message": f"no {SECRET}-argument or {SECRET}-header"}}
    )
    prompt = bridge.prompt("mirror", {"value": SECRET}, server="web")
    rendered = prompt.render()
    assert SECRET in rendered.text
    written = [repr(each) for each in (bridge, prompt, rendered, rendered.messages, bridge.stats())]
    for server, arguments in [
        ("web", {"reply": echo}),
        ("web", {"reply": echo, "status": 400}),
        ("web", {"reply": SECRET, "type": "text/html"}),
        ("web", {"reply": SECRET, "status": 503}),
        ("web", {"misspelt": SECRET}),
        ("gone", {}),
        ("child", {}),
    ]:
        with pytest.raises(BridgeError) as failure:
            bridge.get_prompt("raw", arguments, server=server)
        written += [repr(failure.value), *traceback.format_exception(failure.value)]
    bridge.close()

    assert "HTTP Request" in caplog.text
    assert SECRET not in "".join([*written, caplog.text])


def test_secrets_on_a_command_line_stay_out_of_an_error_that_quotes_it(open_bridge):
    options = ["--password", "two words", "--api-key=p@ss!", "-H", "X: Bearer a.b.c", "TOKEN=open"]
    args = ["-c", "import sys; sys.exit(' '.join(sys.argv[1:]))", *options, "--dir", "/srv/docs"]
    with pytest.raises(ServerUnavailableError) as failure:
        open_bridge({"command": sys.executable, "args": args}).list_prompts()
    assert failure.value.reason.endswith(
        "--password *** --api-key=*** -H *** TOKEN=*** --dir /srv/docs"
    )
    with pytest.raises(ServerUnavailableError, match=r"no command 'no-such-command'\."):
        open_bridge({"command": "no-such-command --token open"}).list_prompts()


@pytest.mark.anyio
async def test_a_childs_last_words_show_no_callers_arguments(faulty, open_bridge):
    prompt = open_bridge(faulty("die-quoting").source).prompt("with_arguments")
    await prompt.ainfo()
    calls = [prompt.arender({"text": f"words of {name}"}) for name in ("Ann", "Bob")]
    for error in await asyncio.gather(*calls, return_exceptions=True):
        assert error.reason.endswith("cannot handle *** and ***")


@pytest.mark.parametrize("quoted", [50, 5000])
def test_a_long_argument_stays_out_of_an_error_that_quotes_it(quoted, puppet_url, open_bridge):
    value = ("my private words " * 300)[:5000]
    reply = json.dumps({"id": "ID", "error": {"message": f"Cannot read {value[:quoted]}"}})
    with pytest.raises(ServerError, match=r"Cannot read \*\*\*$"):
        open_bridge(puppet_url).get_prompt("raw", {"reply": reply, "location": value})
