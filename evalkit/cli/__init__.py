"""The `evalkit` command. It only fills in the arguments of the public functions."""

import io
import sys
from collections.abc import Sequence

from evalkit.cli.arguments import asked_language, parse
from evalkit.errors import SettingError
from evalkit.translation import chosen_language, speaking
from evalkit.translation.console import console_language


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A console that cannot show a name's letters must not cost the user the result.
            stream.reconfigure(errors="backslashreplace")
    try:
        language = chosen_language(asked_language(arguments))
    except SettingError as error:
        print(f"evalkit: {error}", file=sys.stderr)
        return 2
    with speaking(console_language(language)):
        options = parse(arguments)
        # Files are written in the language that was chosen, even where the console cannot show it.
        options.language = language
        # Imported only now, so that --help and a mistyped option are answered at once.
        from evalkit.cli.commands import dispatch

        return dispatch(options)
