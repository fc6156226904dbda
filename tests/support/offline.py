"""Turns off every framework's telemetry and update checks."""

import os
import tempfile

_scratch = tempfile.TemporaryDirectory()


def stay_offline():
    os.environ.update(
        OPENAI_AGENTS_DISABLE_TRACING="1",
        LANGSMITH_TRACING="false",
        FASTMCP_CHECK_FOR_UPDATES="off",
        PYDANTIC_AI_NO_BANNER="1",
        CREWAI_DISABLE_TELEMETRY="true",
        CREWAI_DISABLE_TRACKING="true",
        CREWAI_TRACING_ENABLED="false",
        CREWAI_DISABLE_VERSION_CHECK="true",
        CREWAI_TESTING="true",
        CREWAI_STORAGE_DIR=_scratch.name,
    )
