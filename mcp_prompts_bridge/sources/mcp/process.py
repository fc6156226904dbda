"""Start a server's process, and end it with all that it started.

asyncio's own subprocesses need the global event loop policy, which uvloop and Jupyter replace.
"""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

from ..._settings import MIB, ServerSettings
from .faults import Fault

if sys.platform == "win32":
    from asyncio.windows_utils import Popen
else:
    from subprocess import Popen

# The SDK's list, repeated so that a child can start while the SDK is still being imported.
if sys.platform == "win32":
    _INHERITED = (
        "APPDATA HOMEDRIVE HOMEPATH LOCALAPPDATA PATH PATHEXT PROCESSOR_ARCHITECTURE "
        "SYSTEMDRIVE SYSTEMROOT TEMP USERNAME USERPROFILE"
    )
else:
    _INHERITED = "HOME LOGNAME PATH SHELL TERM USER"

_EXIT_SECONDS = 0.5


def start(settings: ServerSettings) -> subprocess.Popen[bytes]:
    """The child, with three pipes, in a process group of its own."""
    assert settings.command is not None
    inherited = {name: os.environ[name] for name in _INHERITED.split() if name in os.environ}
    env = {k: v for k, v in inherited.items() if not v.startswith("()")} | dict(settings.env)
    command, pipe = settings.command, subprocess.PIPE
    if sys.platform == "win32":
        command = shutil.which(command, path=env.get("PATH")) or command  # npx is npx.cmd
    try:
        process = Popen(
            [command, *settings.args],
            bufsize=0,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env=env,
            cwd=settings.cwd,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise Fault(_why_not_started(settings, error)) from None
    if sys.platform == "linux" and process.stdout:
        import fcntl

        with suppress(OSError):  # A larger buffer moves an image in a fraction of the reads.
            fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, MIB)
    return process


async def stop(pid: int, exited: asyncio.Future[int]) -> None:
    """Give a child whose input has closed a moment; then ask its tree to end; then insist."""
    await asyncio.wait([exited], timeout=_EXIT_SECONDS)
    for force in (False, True):
        _signal_tree(pid, force)
        await asyncio.wait([exited], timeout=_EXIT_SECONDS)


def _why_not_started(settings: ServerSettings, error: Exception) -> str:
    command = settings.command or ""
    program, *rest = command.split(" ")
    if settings.cwd and not os.path.isdir(settings.cwd):
        return f"its working folder {settings.cwd!r} does not exist."
    if not isinstance(error, FileNotFoundError):
        return f"the command {program!r} cannot be run: {getattr(error, 'strerror', error)}."
    if rest and shutil.which(program):
        return f"the command {program!r} has its arguments attached. Put them in 'args'."
    without_options = command.partition(" -")[0]  # They may hold a secret.
    return f"there is no command {without_options!r}. Install it, or give its full path."


def _signal_tree(pid: int, force: bool) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(pid)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL if force else signal.SIGTERM)
