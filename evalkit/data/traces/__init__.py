"""Recorded agent interactions as rows.

`formats/` reads each export and convention into spans and messages. `turns/` makes turns and rows of the spans.
"""

from evalkit.data.traces.app_insights_query import AppInsights
from evalkit.data.traces.loading import load_traces
from evalkit.data.traces.times import resolve_range, resolve_time

__all__ = ["AppInsights", "load_traces", "resolve_range", "resolve_time"]
