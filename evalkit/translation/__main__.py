"""`python -m evalkit.translation zh` makes a language's catalogue, or brings it up to date with the source."""

import re
import sys
from io import BytesIO

from babel.messages import Catalog
from babel.messages.pofile import write_po

from evalkit.translation.extraction import source_messages
from evalkit.translation.languages import CATALOGUES
from evalkit.translation.messages import read_catalogue

# Babel fills these headers with placeholders, or with the time.
_UNUSED_HEADER = re.compile(
    rb'(?m)^"(Project-Id|Report-Msgid|POT?-|Last-Translator|Language-Team|Generated-By).*\n'
)


def update(language: str) -> Catalog:
    path = CATALOGUES / f"{language}.po"
    catalogue = (
        read_catalogue(language) if path.exists() else Catalog(language, header_comment="", fuzzy=False)
    )
    catalogue.update(source_messages(), no_fuzzy_matching=True)
    written = BytesIO()
    write_po(written, catalogue, width=0, ignore_obsolete=True, include_lineno=False)
    path.write_bytes(_UNUSED_HEADER.sub(b"", written.getvalue()))
    return catalogue


if __name__ == "__main__":
    for code in sys.argv[1:]:
        missing = sum(not any(each.string or "") for each in update(code))
        print(f"{CATALOGUES / code}.po has {missing} messages to translate.")
