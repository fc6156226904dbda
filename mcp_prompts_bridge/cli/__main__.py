"""`python -m mcp_prompts_bridge.cli`, for where the script is not on PATH."""

from . import main

main(prog_name="mcp-prompts")
