"""The `evalkit` command. It only fills in the arguments of the public functions."""

import io
import sys
from collections.abc import Sequence

from evalkit.cli.arguments import parse


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A console that cannot show a name's letters must not cost the user the result.
            stream.reconfigure(errors="backslashreplace")
    options = parse(arguments)
    # Imported only now, so that --help and a mistyped option are answered at once.
    from evalkit.cli.commands import dispatch

    return dispatch(options)
