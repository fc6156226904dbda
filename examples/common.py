"""What the examples share: the prompt server, a model, and no telemetry.

With OPENAI_BASE_URL or OPENAI_API_KEY they use that model, which OPENAI_MODEL names. Without, a
stand-in on this machine answers.
"""

import os
import sys
from pathlib import Path

import stand_in

SERVER = {"command": sys.executable, "args": [str(Path(__file__).with_name("server.py"))]}

if os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_KEY"):
    MODEL = os.environ.get("OPENAI_MODEL") or "gpt-4o"
else:
    MODEL = "stand-in"
    os.environ["OPENAI_BASE_URL"] = stand_in.start()
    os.environ["no_proxy"] = "127.0.0.1"

# The clients insist on a key, even for a server that takes none.
os.environ["OPENAI_API_KEY"] = os.environ.get("OPENAI_API_KEY") or "none"
os.environ.update(
    OPENAI_AGENTS_DISABLE_TRACING="1",
    LANGSMITH_TRACING="false",
    LANGSMITH_TRACING_V2="false",
    CREWAI_DISABLE_TELEMETRY="true",
    CREWAI_DISABLE_TRACKING="true",
    CREWAI_DISABLE_VERSION_CHECK="true",
    CREWAI_TRACING_ENABLED="false",
    CREWAI_TESTING="true",  # Or it stops to offer tracing.
)

# AutoGen wants to be told what a model can do, unless it knows the name.
MODEL_INFO = {
    "family": "unknown",
    "vision": True,
    "function_calling": True,
    "json_output": False,
    "structured_output": False,
}
