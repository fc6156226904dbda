"""Time contenders side by side, and print what came out."""

import gc
import inspect
from statistics import median
from time import perf_counter


async def race(*contenders, rounds=15, calls=1):
    """The median seconds per call of each contender. They take turns, after one warm-up."""
    samples = [[] for _ in contenders]
    for _ in range(rounds + 1):
        for contender, times in zip(contenders, samples, strict=True):
            started = perf_counter()
            for _ in range(calls):
                if inspect.iscoroutine(outcome := contender()):
                    await outcome
            times.append((perf_counter() - started) / calls)
    return [median(times[1:]) for times in samples]


def duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e-3)):
        if seconds >= scale:
            return f"{seconds / scale:.3g} {unit}"
    return f"{seconds / 1e-6:.3g} µs"


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table(title, *headings):
    print(f"\n### {title}\n")
    row(*headings)
    row(*["---"] * len(headings))


def comparison(title):
    table(title, "work", "peer", "its time", "ours", "speed-up", "target")


def compare(work, peer, theirs, ours, target):
    """One row of a comparison. `target` is the least speed-up that we aim for."""
    ratio = theirs / ours
    verdict = f"{target:.3g}x" + ("" if ratio >= target else ": **missed**") if target else ""
    shown = f"{ratio:.0f}x" if ratio >= 100 else f"{ratio:.3g}x"
    row(work, peer, duration(theirs), duration(ours), shown, verdict)


def growth_table(title):
    table(title, "work", "sizes", "small", "a tenth of large", "large", "last step")


async def growth(work, unit, sizes, prepare):
    """One row: `prepare(size)` gives the work to time. A linear last step is 10x or less."""
    small, large = sizes
    contenders = [prepare(size) for size in (small, large // 10, large)]
    gc.disable()  # As timeit does: its pauses follow the whole heap, and not the work's size.
    times = await race(*contenders, rounds=5)
    gc.enable()
    row(
        work,
        f"{small:,} and {large:,} {unit}",
        *map(duration, times),
        f"{times[2] / times[1]:.1f}x",
    )
