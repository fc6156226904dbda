"""writer.py STORE PREFIX COUNT: adds prompts in pairs, and prints each pair once it is added."""

import sys

from mcp_prompts_bridge import Bridge

store, prefix, count = sys.argv[1:]
catalog = Bridge(store=store).catalog
for number in range(int(count)):
    name = f"{prefix}{number}"
    catalog.add([{"name": f"{name}{half}", "template": "x" * 5000} for half in "ab"])
    print(name, flush=True)
