"""Logging, and OpenTelemetry through its API. Neither sees an argument or rendered text."""

import logging
import sys
from functools import cache
from typing import TYPE_CHECKING, Any

from ._rendered import RenderedPrompt
from ._version import __version__

if TYPE_CHECKING:
    from opentelemetry.metrics import Histogram
    from opentelemetry.trace import Tracer

log = logging.getLogger("mcp_prompts_bridge")

_METHOD = "prompts/get"
_BUCKETS = (0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60)


def is_observed() -> bool:
    """Whether the application has loaded an OpenTelemetry SDK. If not, a render pays nothing."""
    return "opentelemetry.sdk" in sys.modules or "ddtrace" in sys.modules


class Observation:
    """The span and the duration of one render. The span is current until `end`."""

    def __init__(self, name: str):
        from opentelemetry import context, trace

        self._attributes = {"mcp.method.name": _METHOD, "gen_ai.prompt.name": name}
        self._span = _tracer().start_span(
            f"{_METHOD} {name}", kind=trace.SpanKind.CLIENT, attributes=self._attributes
        )
        self._token = context.attach(trace.set_span_in_context(self._span))

    def end(
        self, place: dict[str, str], outcome: RenderedPrompt | BaseException, seconds: float
    ) -> None:
        """Record the outcome; `place` holds the attributes of the server."""
        from opentelemetry import context, trace

        span, attributes = self._span, self._attributes | place
        if isinstance(outcome, BaseException):
            attributes["error.type"] = type(outcome).__name__
            span.set_status(trace.StatusCode.ERROR)
        else:
            attributes["mcp_prompts.origin"] = outcome.origin
            if outcome.version:
                attributes["gen_ai.prompt.version"] = outcome.version
            if span.is_recording():
                span.set_attribute("mcp_prompts.digest", outcome.digest)
        span.set_attributes(attributes)
        _histogram().record(seconds, attributes)
        context.detach(self._token)
        span.end()


def trace_context() -> dict[str, Any]:
    """The current span as `_meta` entries. Baggage stays home: it may hold anything."""
    carrier: dict[str, Any] = {}
    if is_observed():
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        TraceContextTextMapPropagator().inject(carrier)
    return carrier


@cache
def _tracer() -> "Tracer":
    from opentelemetry import trace

    return trace.get_tracer(log.name, __version__)


@cache
def _histogram() -> "Histogram":
    from opentelemetry import metrics

    return metrics.get_meter(log.name, __version__).create_histogram(
        "mcp.client.operation.duration",
        unit="s",
        description="The duration of a render.",
        explicit_bucket_boundaries_advisory=_BUCKETS,
    )
