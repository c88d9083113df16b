"""What a gate asks of a run, as `Run.check`, a spec's `gate:` and the command line give it."""

import unicodedata
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from evalkit.analysis.slices import as_paths
from evalkit.errors import SettingError, did_you_mean
from evalkit.settings import changed_settings, from_settings, validated

# In a mapping by evaluator, the key for those that it does not name.
OTHERS = "*"
Limit = float | Mapping[str, float] | None
_SHARES = ("min_pass_rate", "min_all_passed", "min_coverage", "max_fall")


@dataclass(frozen=True, kw_only=True)
class Gate:
    """`Run.check` explains each setting. `baseline` is a run's id, a name, or a tag."""

    min_pass_rate: Limit = None
    min_all_passed: Limit = None
    min_coverage: Limit = None
    baseline: str | None = None
    by: Any = None
    max_broken: Limit = None
    max_fall: Limit = None
    allow_errors: bool = False

    def __post_init__(self) -> None:
        for setting in (*_SHARES, "max_broken"):
            read, given = _count if setting == "max_broken" else _share, getattr(self, setting)
            if isinstance(given, Mapping):
                vars(self)[setting] = {str(k): read(v, setting) for k, v in given.items()} or None
            elif given is not None:
                vars(self)[setting] = read(given, setting)
        vars(self).update(
            by=as_paths(self.by) or None,
            baseline=validated(self.baseline, str | None, "The gate's baseline"),
            allow_errors=validated(self.allow_errors, bool, "allow_errors", strict=True),
        )

    def limit(self, setting: str, evaluator: str) -> float | None:
        given: Limit = getattr(self, setting)
        return given.get(evaluator, given.get(OTHERS)) if isinstance(given, Mapping) else given

    def check_names(self, evaluators: Collection[str]) -> None:
        for limits in (given for given in vars(self).values() if isinstance(given, Mapping)):
            for name in limits.keys() - {OTHERS, *evaluators}:
                raise SettingError(
                    f"The gate names {name!r}, which this run does not score. "
                    f"It scores: {', '.join(evaluators)}.{did_you_mean(name, evaluators)}"
                )

    def require_baseline(self) -> None:
        """Refuse a limit on the change from a baseline, if there is no baseline."""
        for setting in ("max_broken", "max_fall"):
            if getattr(self, setting) is not None and self.baseline is None:
                raise SettingError(f"{setting} needs a baseline: the run to compare with.")

    def overridden(self, *, baseline: str | bool | None = None, **settings: Any) -> "Gate":
        """A copy with the settings that are not None. `baseline=False` drops all that needs a baseline."""
        given = {name: value for name, value in settings.items() if value is not None}
        for name, new in given.items():
            # A limit for one evaluator leaves those of the others in force.
            if (old := getattr(self, name)) is not None and any(isinstance(v, Mapping) for v in (old, new)):
                given[name] = {**_by_evaluator(old), **_by_evaluator(new)}
        if baseline is False:
            given |= dict.fromkeys(("baseline", "max_broken", "max_fall"))
        elif baseline is not None:
            given["baseline"] = baseline
        return Gate(**vars(self) | given)

    def to_spec(self) -> dict[str, Any]:
        return changed_settings(self)


def as_gate(given: Any) -> Gate:
    """A gate from its settings, as a spec holds them."""
    if isinstance(given, Gate):
        return given
    if isinstance(given, Mapping) and (empty := [name for name, value in given.items() if value is None]):
        # A template's unset variable leaves this behind, and must not switch a requirement off.
        raise SettingError(f"The gate's {empty[0]} has no value. Give it one, or remove it.")
    return from_settings(Gate, given or {}, "The gate")


def _by_evaluator(limit: Any) -> Mapping[str, Any]:
    return limit if isinstance(limit, Mapping) else {OTHERS: limit}


def _share(given: Any, setting: str) -> float:
    """A number from 0 to 1, which may be written as a percentage.

    >>> _share("90%", "min_pass_rate"), _share("0.5", "min_pass_rate"), _share("８０％", "min_pass_rate")
    (0.9, 0.5, 0.8)
    """
    share = given
    if isinstance(given, str):
        # An input method for Chinese or Japanese types full-width signs.
        text = unicodedata.normalize("NFKC", given)
        with suppress(ValueError):
            share = float(text.removesuffix("%")) / (100 if "%" in text else 1)
    if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= float(share) <= 1:
        raise SettingError(f"{setting} is a share from 0 to 1, such as 0.9 or 90%, not {given!r}.")
    return round(float(share), 12)


def _count(given: Any, setting: str) -> int:
    count = int(given) if isinstance(given, str) and given.isdecimal() else given
    if isinstance(count, bool) or not isinstance(count, Integral) or int(count) < 0:
        raise SettingError(f"{setting} is a number of rows, 0 or more, not {given!r}.")
    return int(count)
