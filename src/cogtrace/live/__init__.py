"""Tracing students one answer at a time, inside a tutor."""

from cogtrace.live.recommendation import Recommendation, Suggestion
from cogtrace.live.schedule import Due
from cogtrace.live.tracer import LiveTracer

__all__ = ["Due", "LiveTracer", "Recommendation", "Suggestion"]
