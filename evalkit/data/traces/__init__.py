"""Recorded agent interactions as rows.

files, or Application Insights -> spans (sources, otlp, exports, insights, live)
spans -> runs of one agent (tree, runs) -> turns (exchange, assembly) -> rows (conversations, loading)
"""

from evalkit.data.traces.app_insights_query import AppInsights
from evalkit.data.traces.loading import load_traces
from evalkit.data.traces.times import resolve_range, resolve_time

__all__ = ["AppInsights", "load_traces", "resolve_range", "resolve_time"]
