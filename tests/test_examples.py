"""Runs each example."""

import os
import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest

from tests.support.recorder import REPLY
from tests.support.servers import ROOT

EXAMPLES = ROOT / "examples"
CALM, PARCEL = "Keep a calm tone", "in a plain style:\\n\\nMy parcel"
REVIEW = ["careful python reviewer", "def add(a, b)"]

# What each of a script's requests to the model holds.
SCRIPTS = {
    "langgraph_router": [REVIEW, ["cheerful", *REVIEW], ["Friday"], ["cheerful", "Summarize"]],
    "openai_agents_support": [[CALM, PARCEL]],
    "autogen_team": [[PARCEL], [CALM, PARCEL, REPLY]],
    "semantic_kernel_plugin": [["Summarize", "Friday"], REVIEW],
    "crewai_review": [REVIEW],
    "agent_framework_session": [[CALM], [CALM, REPLY, PARCEL]],
    "pydantic_ai_support": [[CALM, PARCEL]],
}


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script_takes_its_prompts_to_the_model_that_is_named(script, model, monkeypatch, capsys):
    # In this process, because importing a framework costs far more than running its script.
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.delitem(sys.modules, "common", raising=False)
    settings = {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "", "OPENAI_MODEL": "my-model"}
    with patch.dict(os.environ, settings), ThreadPoolExecutor(1) as thread:
        # The thread keeps the event loops that `run_sync` leaves behind away from other tests.
        thread.submit(runpy.run_path, str(EXAMPLES / f"{script}.py")).result()

    assert REPLY in capsys.readouterr().out
    for request, expected in zip(model.requests, SCRIPTS[script], strict=True):
        assert request["model"] == "my-model"
        assert [text for text in expected if text not in str(request["messages"])] == []


def test_every_script_is_run():
    others = {"common", "demo", "server", "stand_in"}

    assert {path.stem for path in EXAMPLES.glob("*.py")} == SCRIPTS.keys() | others


def test_without_a_key_the_demo_shows_the_same_messages_arrive_through_four_frameworks(tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")}
    command = [sys.executable, EXAMPLES / "demo.py"]

    ran = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    assert (ran.returncode, ran.stderr) == (0, "")
    source, *arrived = (block.splitlines() for block in ran.stdout.split("\n\n"))
    assert [line.split()[0] for line in source[1:]] == ["system", "user", "assistant", "user"]
    assert "image/png" in source[-1]
    assert arrived == [
        [f"== {name}", "I am a stand-in, not a model. I was sent:", *source[1:]]
        for name in ("LangGraph", "OpenAI Agents SDK", "AutoGen", "Semantic Kernel")
    ]
