"""The core imports no framework, and adapters use only its public names."""

import ast

import mcp_prompts_bridge
from tests.support.servers import ROOT

CORE = ROOT / "mcp_prompts_bridge"
ADAPTERS = ROOT / "adapters" / "mcp_prompts_adapters"
FRAMEWORKS = (
    *("langchain", "langgraph", "agents", "openai", "autogen", "semantic_kernel", "crewai"),
    *("agent_framework", "pydantic_ai", "mcp_prompts_adapters"),
)


def nodes(folder):
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            yield path.relative_to(folder).as_posix(), node


def imports(folder):
    """Each file, with each absolute dotted name that it imports."""
    for path, node in nodes(folder):
        if isinstance(node, ast.Import):
            yield from ((path, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield from ((path, f"{node.module}.{alias.name}") for alias in node.names)


def test_the_core_imports_no_framework():
    assert [found for found in imports(CORE) if found[1].startswith(FRAMEWORKS)] == []


def test_one_module_of_the_client_imports_the_sdk():
    users = {path for path, name in imports(CORE) if name.split(".")[0] in ("mcp", "mcp_types")}
    assert {path for path in users if not path.startswith("gateway/")} == {"sources/mcp/sdk.py"}


def test_adapters_import_only_the_cores_public_names():
    used = {name for _, name in imports(ADAPTERS) if name.startswith("mcp_prompts_bridge")}
    assert used
    assert used <= {f"mcp_prompts_bridge.{name}" for name in mcp_prompts_bridge.__all__}


def test_adapters_reach_into_no_bridge():
    private = {name for name in vars(mcp_prompts_bridge.Bridge()) if name.startswith("_")}
    reached = [
        (path, node.attr)
        for path, node in nodes(ADAPTERS)
        if isinstance(node, ast.Attribute)
        and node.attr in private
        and ast.unparse(node.value) != "self"
    ]
    assert reached == []


def test_adapters_import_no_frameworks_mcp_module():
    assert [found for found in imports(ADAPTERS) if "mcp" in found[1].split(".")] == []
