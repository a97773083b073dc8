"""A span, a duration and a log line for each turn, model step and call.

They carry names and statuses, and never text, arguments or addresses.
"""

import logging
import sys
import time
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, Self

if TYPE_CHECKING:
    from opentelemetry.metrics import Histogram
    from opentelemetry.trace import Span, Tracer

SpanKind = Literal["turn", "model", "call"]
log = logging.getLogger("relay")
# A metric has a series for each combination of its attributes, so it gets only these.
_FEW = ("status", "plugin", "model")
_BUCKETS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)


class Observed:
    """Add to `facts` while it lasts. It is not the current span, as generators must not set one."""

    def __init__(self, kind: SpanKind, parent: "Observed | None" = None, **facts: Any) -> None:
        self.facts, self._kind, self._parent = facts, kind, parent
        self._span: Span | None = None

    def __enter__(self) -> Self:
        self._began = time.monotonic()
        # A program that never imported OpenTelemetry collects nothing, so it need not pay for it.
        if "opentelemetry.trace" in sys.modules:
            with self._parent.current() if self._parent else nullcontext():
                self._span = _tracer().start_span(f"relay.{self._kind}")
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        seconds = time.monotonic() - self._began
        is_error = error is not None and issubclass(error, Exception)
        self.facts.setdefault("status", "error" if is_error else "interrupted")
        if log.isEnabledFor(logging.INFO):
            log.info(self._kind, extra={"facts": {**self.facts, "seconds": round(seconds, 3)}})
        if self._span:
            self._finish(self._span, seconds)

    def current(self) -> AbstractContextManager[object]:
        if not self._span:
            return nullcontext()
        from opentelemetry.trace import use_span

        return use_span(self._span, record_exception=False, set_status_on_exception=False)

    def _finish(self, span: "Span", seconds: float) -> None:
        facts = {name: value for name, value in self.facts.items() if value is not None}
        if span.is_recording():
            from opentelemetry.trace import StatusCode

            span.set_attributes({f"relay.{name}": value for name, value in facts.items()})
            if facts["status"] in ("error", "failed", "unknown", "model_error"):
                span.set_status(StatusCode.ERROR)
        span.end()
        few = {f"relay.{name}": facts[name] for name in _FEW if name in facts}
        _duration(self._kind).record(seconds, few)


@cache
def _tracer() -> "Tracer":
    from opentelemetry import trace

    return trace.get_tracer("relay")


@cache
def _duration(kind: SpanKind) -> "Histogram":
    from opentelemetry import metrics

    return metrics.get_meter("relay").create_histogram(
        f"relay.{kind}.duration", "s", explicit_bucket_boundaries_advisory=_BUCKETS
    )
