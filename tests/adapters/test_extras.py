"""An adapter whose framework is missing says how to install it."""

import pkgutil
import subprocess
import sys

import pytest

import mcp_prompts_adapters
from tests.adapters.drivers import FRAMEWORKS

ADAPTERS = [m.name for m in pkgutil.iter_modules(mcp_prompts_adapters.__path__) if m.name[0] != "_"]
WITHOUT_FRAMEWORKS = """
import importlib, sys, mcp_prompts_adapters, mcp_prompts_bridge
sys.path[:] = [entry for entry in sys.path if "site-packages" not in entry]
importlib.import_module("mcp_prompts_adapters." + sys.argv[1])
"""


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_a_missing_extra_gives_the_install_command(adapter):
    ran = subprocess.run(
        [sys.executable, "-c", WITHOUT_FRAMEWORKS, adapter], capture_output=True, text=True
    )

    last_line = ran.stderr.splitlines()[-1]
    assert last_line.startswith("ImportError")
    assert f'pip install "mcp-prompts-bridge[{adapter.replace("_", "-")}]"' in last_line


def test_every_adapter_has_a_driver():
    assert set(ADAPTERS) <= set(FRAMEWORKS)
