"""Pin what prompts say: write a lockfile, and check a catalog against it.

samples -> snapshot -> file, and from there diff and lint (in CI) or verify (at each render)
"""

from .commands import CheckReport, LockReport, check_lock, write_lock
from .diff import Difference
from .lint import Finding

__all__ = ["CheckReport", "Difference", "Finding", "LockReport", "check_lock", "write_lock"]
