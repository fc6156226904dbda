"""Benchmarks: `make bench` and `make soak`. They print figures, and are not tests."""

from tests.support.offline import stay_offline

stay_offline()
