"""JWTs, checked against a JWKS endpoint on loopback."""

import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from jwt.algorithms import ECAlgorithm, RSAAlgorithm
from starlette.responses import JSONResponse
from starlette.routing import Route, Router

from mcp_prompts_bridge import Bridge
from mcp_prompts_bridge.gateway import create_app, oauth
from tests.gateway.harness import READER, http, running, write_prompts
from tests.support.servers import free_port

ISSUER, AUDIENCE = "https://id.example", "https://prompts.example/mcp"
RSA_KEY = rsa.generate_private_key(65537, 2048)
EC_KEY, OTHER_KEY = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
GRANTS = {
    "read:docs": {"prompts": ["docs*"]},
    "read:hr": {"prompts": ["hr*"]},
    "ops": {"admin": True},
}


def token(key=EC_KEY, algorithm="ES256", kid="ec", **changes):
    claims = {"iss": ISSUER, "aud": AUDIENCE, "sub": "user-7", "exp": time.time() + 600} | changes
    stated = {name: value for name, value in claims.items() if value is not None}
    signer = key and jwt.PyJWK(jwt.get_algorithm_by_name(algorithm).to_jwk(key, as_dict=True))
    return jwt.encode(stated, signer, algorithm, {"kid": kid})


@pytest.fixture(scope="module")
def issuer():
    """The `oauth` settings for a running JWKS endpoint."""
    keys = [
        RSAAlgorithm.to_jwk(RSA_KEY.public_key(), as_dict=True) | {"kid": "rsa"},
        ECAlgorithm.to_jwk(EC_KEY.public_key(), as_dict=True) | {"kid": "ec"},
    ]
    with running(Router([Route("/keys", JSONResponse({"keys": keys}))])) as server:
        yield {"jwks_url": f"{server.base}/keys", "issuer": ISSUER, "audience": AUDIENCE}


@pytest.fixture(scope="module")
def gateway(issuer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("oauth")
    files = write_prompts(folder / "prompts", docs="x", hr="x")
    with (
        Bridge(files, store=folder / "store.db") as bridge,
        running(create_app(bridge, oauth=issuer | {"grants": GRANTS})) as gateway,
    ):
        gateway.bridge = bridge
        yield gateway


@pytest.mark.parametrize(
    ("claims", "names"),
    [
        ({"scope": "openid read:docs"}, ["docs"]),
        ({"scope": ["read:docs", "read:hr"], "aud": ["other", AUDIENCE]}, ["docs", "hr"]),
        ({"scope": "read:hr", "key": RSA_KEY, "algorithm": "RS256", "kid": "rsa"}, ["hr"]),
        ({"scope": "read"}, []),
        ({"scope": {"ops": True}}, []),
        ({}, []),
    ],
)
def test_a_tokens_scopes_select_its_prompts(claims, names, gateway):
    holder = gateway.using(token(**claims))

    assert holder.names() == names
    assert holder.tool("get_all_prompts").status_code == 403


@pytest.mark.parametrize(
    "fault",
    [
        {"iss": "https://id.example.other"},
        {"iss": None},
        {"aud": "https://other.example"},
        {"aud": None},
        {"exp": 1},
        {"exp": None},
        {"nbf": 2**40},
        {"sub": None},
        {"key": OTHER_KEY},
        {"kid": "unknown"},
        {"kid": "rsa"},
        {"key": None, "algorithm": "none"},
        {"key": "k" * 32, "algorithm": "HS256"},
    ],
    ids=lambda fault: "-".join(fault),
)
def test_a_faulty_token_is_refused(fault, gateway):
    response = gateway.using(token(scope="ops", **fault)).post("prompts/list")

    assert response.status_code == 401
    assert 'error="invalid_token"' in response.headers["www-authenticate"]


def test_a_remembered_token_still_expires(gateway, monkeypatch):
    holder = gateway.using(token(exp=time.time() - 1))
    assert holder.names() == []

    monkeypatch.setattr(oauth, "_CLOCK_SKEW", 0)

    assert holder.post("prompts/list").status_code == 401


def test_a_change_enters_the_history_under_the_subject(gateway):
    admin = gateway.using(token(scope="ops"))

    admin.tool("add_prompts", prompt_config={"name": "new", "template": "x"})

    assert [change.actor for change in gateway.bridge.catalog.history("new")] == ["user-7"]


def test_a_client_without_a_token_is_led_to_the_issuer(gateway):
    challenge = gateway.post("prompts/list").headers["www-authenticate"]

    metadata = http.get(challenge.partition('resource_metadata="')[2].rstrip('"')).json()

    assert metadata == {"resource": AUDIENCE, "authorization_servers": [ISSUER]}
    assert gateway.using("not.a.jwt").post("prompts/list").status_code == 401


def test_without_grants_any_valid_token_reads_and_none_manages(issuer, serve, tmp_path):
    holder = serve(Bridge(write_prompts(tmp_path / "p", a="x")), oauth=issuer).using(token())

    assert holder.names() == ["a"]
    assert holder.tool("get_all_prompts").status_code == 404


def test_another_claim_is_not_split_into_words(issuer, serve):
    gateway = serve(Bridge(), oauth=issuer | {"claim": "groups", "grants": GRANTS})

    assert gateway.using(token(groups=["ops"])).tool("get_all_prompts").status_code == 200
    assert gateway.using(token(groups="not ops")).tool("get_all_prompts").status_code == 403


def test_an_outage_of_the_issuer_admits_no_jwt_and_spares_static_tokens(issuer, serve):
    closed = issuer | {"jwks_url": f"http://127.0.0.1:{free_port()}/keys"}
    gateway = serve(Bridge(), oauth=closed, callers={"ci": {"token": READER}})

    assert gateway.using(token()).post("prompts/list").status_code == 503
    assert gateway.using(READER).names() == []
