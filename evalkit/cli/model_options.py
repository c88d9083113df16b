"""From the options that name and describe a model to an `ek.Model`."""

import argparse
import os
from typing import Any

import evalkit as ek
from evalkit.errors import SettingError


def check_model_options(options: argparse.Namespace) -> None:
    describes_model = options.base_url or options.api_key_env or options.api or options.header
    if describes_model and not (options.judge or getattr(options, "target", None)):
        raise SettingError(
            "--base-url, --api, --header and --api-key-env describe a model. Name it with --judge or --target."
        )
    if options.api_key_env and options.api_key_env not in os.environ:
        raise SettingError("The variable that --api-key-env names is not set. Give its name, not the key.")


def judge_from(options: argparse.Namespace, before: object) -> ek.Model | str | None:
    """The judge that the options name, if any. `before` is the one that it replaces."""
    check_model_options(options)
    return (
        options.judge if options.judge in (None, "embedded") else model_from(options, options.judge, before)
    )


def model_from(options: argparse.Namespace, name: str, before: object) -> ek.Model:
    # Another name for a spec's model stays at its endpoint. Rows must not go elsewhere unasked.
    kept = vars(before) if isinstance(before, ek.Model) and not options.base_url else {}
    where: dict[str, Any] = {
        key: getattr(options, key, None) or kept.get(key)
        for key in ("base_url", "api_key_env", "api_version", "api", "function")
    }
    return ek.Model(
        name, headers={**(kept.get("headers") or {}), **dict(options.header or ())} or None, **where
    )
