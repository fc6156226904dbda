"""Spans, the duration histogram and `stats()`."""

import json

import pytest
from opentelemetry import baggage, context
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from mcp_prompts_bridge import ArgumentError, _telemetry
from tests.support.servers import case

pytestmark = pytest.mark.sdk

SECRET = "planted-7f3a9c21e5"


@pytest.fixture
def observed(monkeypatch):
    """A tracer, its spans and the metrics. The global providers can be set only once, so not."""
    spans, metrics, tracing = InMemorySpanExporter(), InMemoryMetricReader(), TracerProvider()
    tracing.add_span_processor(SimpleSpanProcessor(spans))
    monkeypatch.setattr("opentelemetry.trace.get_tracer_provider", lambda: tracing)
    monkeypatch.setattr("opentelemetry.metrics.get_meter", MeterProvider([metrics]).get_meter)
    for cached in (_telemetry._tracer, _telemetry._histogram):
        cached.cache_clear()
    yield tracing.get_tracer("app"), spans, metrics
    for cached in (_telemetry._tracer, _telemetry._histogram):
        cached.cache_clear()


@pytest.mark.anyio
async def test_a_render_is_a_span_under_the_callers_and_reaches_the_server(
    observed, puppet, open_bridge
):
    tracer, spans, _ = observed
    mirror = open_bridge(puppet).prompt("mirror", {"value": SECRET})
    token = context.attach(baggage.set_baggage("private", "baggage"))
    with tracer.start_as_current_span("caller") as caller:
        renders = [mirror.render(), await mirror.arender()]
    context.detach(token)

    ours = [span for span in spans.get_finished_spans() if span.name == "prompts/get mirror"]
    for span, rendered in zip(ours, renders, strict=True):
        assert span.parent.span_id == caller.context.span_id
        assert span.attributes["mcp_prompts.server"] == "default"
        assert span.attributes["mcp_prompts.digest"] == rendered.digest
        assert span.attributes["mcp_prompts.origin"] == "live"
        assert SECRET not in span.to_json()
        meta = json.loads(rendered.text)["params"]["_meta"]
        assert list(meta) == ["traceparent"]
        assert f"{span.context.trace_id:032x}-{span.context.span_id:016x}" in meta["traceparent"]


def test_outcomes_are_counted(observed, replay, open_bridge):
    _, spans, metrics = observed
    bridge = open_bridge(replay([case("a", "x", metadata={"version": "1.2"})]).entry, ttl=60)
    bridge.get_prompt("a")
    bridge.get_prompt("a")
    with pytest.raises(ArgumentError):
        bridge.get_prompt("a", {"wrong": SECRET})

    live, _, failed = (s for s in spans.get_finished_spans() if s.name == "prompts/get a")
    assert live.attributes["gen_ai.prompt.version"] == "1.2"
    assert (failed.attributes["error.type"], failed.status.is_ok) == ("ArgumentError", False)
    assert SECRET not in failed.to_json()
    (metric,) = metrics.get_metrics_data().resource_metrics[0].scope_metrics[0].metrics
    assert (metric.name, metric.unit) == ("mcp.client.operation.duration", "s")
    assert sum(point.count for point in metric.data.data_points) == 3
    stats = bridge.stats()["default", "a"]
    assert (stats.calls, stats.errors, stats.cache_hits) == (3, 1, 1)
    assert 0 < stats.mean_seconds < stats.max_seconds
