"""The traces or recorded conversations that the user chose, and which of them are kept."""

from copy import copy
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, NamedTuple

from evalkit.data.fields.hints import SPAN_COLUMNS
from evalkit.data.fields.matching import match_fields
from evalkit.data.messages.schema import Scope
from evalkit.data.subsets import chosen_positions
from evalkit.data.traces.filters import exact_id
from evalkit.errors import DataError, NoSpansError, NoTrafficError
from evalkit.evaluation.run_plan import with_turns_joined
from evalkit.widgets.state.data_choices import DataChoice, Location
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.state.python_code import ValueWithCode, call
from evalkit.widgets.state.run_rows import Reading, RunRows


class Listing(NamedTuple):
    """The recordings that the filters show, each with the id under which it is ticked."""

    rows: RunRows
    ids: tuple[Any, ...]
    # Whether they were assembled from spans. If not, an id is a position in a table of `total` rows.
    spans: bool
    total: int
    reading: Reading


@dataclass
class RecordingsChoice(DataChoice):
    """Traces, or a table of recorded conversations, narrowed by agent and date, then sampled or ticked."""

    scope: Scope = "turn"
    agent: str = ""
    # An age such as "7d", "custom" for the two dates, or "" for all time.
    period: str = ""
    since: Any = None
    until: Any = None
    sample: int = 0
    ticked: set[Any] = field(default_factory=set)
    agents: set[str] = field(default_factory=set)
    # What `find` last gave.
    listing: Listing | None = None

    def pick(self, location: Location, place: Any) -> None:
        super().pick(location, place)
        self.agent, self.period, self.ticked, self.agents = "", "7d" * (location == "insights"), set(), set()
        self.listing = None

    @property
    def is_table(self) -> bool:
        return bool(self.listing and not self.listing.spans)

    @property
    def ticks(self) -> list[Any]:
        """The ticked rows that the filters still show."""
        shown = self.listing.ids if self.listing and self.ticked else ()
        return list(dict.fromkeys(each for each in shown if each in self.ticked))

    @property
    def count(self) -> int:
        ids = self.listing.ids if self.listing else ()
        return sum(each in self.ticked for each in ids) or min(self.sample or len(ids), len(ids))

    @property
    def settings(self) -> str:
        return self._narrowed(self._conditions())

    @property
    def reading(self) -> Reading | None:
        # A subset is taken of the whole table's batches.
        return self._readings.get(super().settings if self.is_table else self.settings)

    def load(self, notebook: Notebook) -> Reading:
        listing = self.find(notebook)
        return (
            self._read(self.settings, self.build(notebook), self.scope) if listing.spans else listing.reading
        )

    def find(self, notebook: Notebook) -> Listing:
        """The rows to tick. It may be slow, and the answers may change meanwhile."""
        self.notice_changes(notebook)
        asked = copy(self)
        listing = asked._listing(notebook)
        if asked._narrowed(asked._filters()) == self._narrowed(self._filters()):
            if self.listing and not listing.spans and listing.total != self.listing.total:
                # The positions now stand for other rows, as they do once turns are joined.
                self.ticked.clear()
            self.listing = listing
        return listing

    def build(self, notebook: Notebook) -> ValueWithCode:
        source, conditions = super().build(notebook), self._conditions()
        if not self.is_table:
            return call("Traces", source, **conditions)
        return call("Subset", source, **conditions) if conditions else source

    def _filters(self) -> dict[str, Any]:
        dates = [day and str(day) for day in (self.since, self.until)]
        since, until = dates if self.period == "custom" else (self.period, None)
        return {name: it for name, it in {"agent": self.agent, "since": since, "until": until}.items() if it}

    def _conditions(self) -> dict[str, Any]:
        if ticks := self.ticks:
            return self._filters() | {"rows" if self.is_table else "ids": ticks}
        return self._filters() | ({"sample": self.sample} if self.sample else {})

    def _narrowed(self, conditions: dict[str, Any]) -> str:
        return repr((super().settings, self.scope, conditions))

    def _listing(self, notebook: Notebook) -> Listing:
        if self.location == "insights":
            return self._traces(notebook)
        if self.is_table or self.location in ("notebook", "workspace"):
            table = self._table(notebook)
            if self._holds_conversations(table, by_name=not self.is_table):
                return self._conversations(table)
        try:
            return self._traces(notebook)
        except NoTrafficError:
            raise
        except DataError as error:
            if self.scope == "turn":
                raise
            try:
                table = self._table(notebook)
            except DataError as question:
                raise (question if isinstance(error, NoSpansError) else error) from None
            if not self._holds_conversations(table, by_name=False):
                raise
        return self._conversations(table)

    def _table(self, notebook: Notebook) -> Reading:
        return self._read(super().settings, super().build(notebook))

    def _holds_conversations(self, table: Reading, by_name: bool) -> bool:
        first = table.batches[0]
        # A table that is not of spans may hold them under any name: the step for fields asks which.
        if not by_name and self.scope == "conversation":
            return not SPAN_COLUMNS & set(first.columns)
        return "messages" in match_fields(first.head(100)).sources

    def _traces(self, notebook: Notebook) -> Listing:
        source = call("Traces", super().build(notebook), **self._filters())
        reading = self._read(self._narrowed(self._filters()), source, self.scope)
        table = (rows := RunRows.of(reading.batches, {})).table
        self.agents.update(table["agent"].drop_nulls().unique())
        ids = map(exact_id, table["conversation_id"], table["turn"] if self.scope == "turn" else repeat(None))
        return Listing(rows, tuple(ids), True, table.height, reading)

    def _conversations(self, reading: Reading) -> Listing:
        joined = with_turns_joined(iter(reading.batches), self.mapping, self.mapping, self.scope)
        table, first = RunRows.of(joined, self.mapping)
        if "agent" in table.columns and not table["agent"].dtype.is_nested():
            self.agents.update(table["agent"].drop_nulls().unique().cast(str))
        if not (positions := chosen_positions(table, **self._filters())):
            raise DataError(f"{self.name} has no rows that match. Choose other data.")
        shown = table if len(positions) == table.height else table[positions]
        return Listing(RunRows(shown, first), tuple(positions), False, table.height, reading)
