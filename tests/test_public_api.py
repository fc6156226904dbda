"""The public names. Changing one here is changing a promise, so it goes in the changelog."""

import re
from importlib import import_module

import pytest

from tests.support.servers import ROOT

PUBLIC = {
    "mcp_prompts_bridge": """
        Bridge Prompt Limits Question Change PromptInfo ArgumentInfo PromptList PromptStats
        RenderedPrompt Message Role Part Text Image Audio File Annotations
        BridgeError ConfigError ServerUnavailableError ServerError AuthError PromptNotFoundError
        ArgumentError UnsupportedContentError PolicyError LimitError StoreError
    """,
    "mcp_prompts_bridge.guards": """
        Request max_length no_hidden_text no_injection_phrases no_secrets
    """,
    "mcp_prompts_bridge.lock": "write_lock check_lock LockReport CheckReport Difference Finding",
    "mcp_prompts_bridge.gateway": "create_app",
    "mcp_prompts_adapters.langgraph": """
        to_messages prompt_node prompt_template PromptMiddleware prompt_tools
    """,
    "mcp_prompts_adapters.openai_agents": "to_input instructions input_filter prompt_tools",
    "mcp_prompts_adapters.autogen": "to_messages to_task TaskContext PromptContext prompt_tools",
    "mcp_prompts_adapters.semantic_kernel": """
        to_chat_history prompt_function prompt_plugin PromptTemplate
    """,
    "mcp_prompts_adapters.crewai": "to_messages prompt_task prompt_tools",
    "mcp_prompts_adapters.agent_framework": "to_messages PromptProvider prompt_tools",
    "mcp_prompts_adapters.pydantic_ai": "to_messages PromptCapability prompt_tools",
}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_module_exports_just_these_names_and_the_reference_has_them(name):
    module = import_module(name)
    documented = set(re.findall(r"`(\w+)", (ROOT / "docs" / "api.md").read_text("utf-8")))

    assert sorted(module.__all__) == sorted(PUBLIC[name].split())
    assert all(getattr(module, exported) for exported in module.__all__)
    assert set(module.__all__) <= documented
