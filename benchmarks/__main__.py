"""Run every benchmark, each in the environment that its peers need, and print Markdown."""

import os
import platform
import subprocess
from importlib.metadata import version

from tests.support.servers import python_of

RUNS = [
    ("mcp2", "client"),
    ("mcp1", "client"),
    ("mcp1", "frameworks"),
    ("mcp2", "gateway"),
    ("mcp1", "fidelity"),
    ("mcp2", "fidelity"),
    ("mcp2", "growth"),
    ("mcp2", "adapters"),
    ("crewai", "adapters"),
    ("mcp2", "failover"),
]

print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()},", end=" ")
print(f"FastMCP {version('fastmcp')}. The other versions are in requirements/.", flush=True)
for environment, module in RUNS:
    subprocess.run([python_of(environment), "-m", f"benchmarks.{module}"], check=True)
