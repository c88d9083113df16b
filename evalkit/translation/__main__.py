"""`python -m evalkit.translation zh` makes a language's catalogue, or brings it up to date with the source."""

import sys

from babel.messages import Catalog
from babel.messages.pofile import write_po

from evalkit.translation.extraction import source_messages
from evalkit.translation.languages import CATALOGUES
from evalkit.translation.messages import read_catalogue


def update(language: str) -> Catalog:
    path = CATALOGUES / f"{language}.po"
    catalogue = (
        read_catalogue(language) if path.exists() else Catalog(language, project="evalkit", fuzzy=False)
    )
    catalogue.update(source_messages(), no_fuzzy_matching=True, update_creation_date=False)
    with path.open("wb") as file:
        write_po(file, catalogue, width=0, ignore_obsolete=True, include_lineno=False)
    return catalogue


if __name__ == "__main__":
    for code in sys.argv[1:]:
        missing = sum(not any(each.string or "") for each in update(code))
        print(f"{CATALOGUES / code}.po has {missing} messages to translate.")
