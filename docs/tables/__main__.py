"""Measure tables of the manual again: python -m docs.tables [NAME]...

A page holds a table between `<!-- table: module.function -->` and `<!-- end -->`. A NAME is such a
name, or a module. With none, all tables are made.
"""

import pkgutil
import re
import sys
import time
import warnings
from pathlib import Path

import filelock

from docs.tables.common import DOCS

BLOCK = r"(?s)(<!-- table: ({}) -->\n).*?(<!-- end -->)"


def places() -> dict[str, Path]:
    """Each table's page."""
    pages = [DOCS.parent / "README.md", *sorted(DOCS.glob("**/*.md"))]
    pattern = BLOCK.format(r"[\w.]+")
    return {
        found[1]: page for page in pages for found in re.findall(pattern, page.read_text("utf-8"))
    }


def main(wanted: list[str]) -> None:
    known = places()
    if unknown := set(wanted) - {*known, *(name.partition(".")[0] for name in known)}:
        sys.exit(f"There is no table {unknown.pop()}. The tables are: {', '.join(known)}.")
    for name, page in known.items():
        if not wanted or {name, name.partition(".")[0]} & set(wanted):
            start, table = time.perf_counter(), pkgutil.resolve_name(f"docs.tables.{name}")()
            with filelock.FileLock(DOCS / ".lock"):  # several of these commands may run at once
                text = page.read_text("utf-8")
                found = re.search(BLOCK.format(re.escape(name)), text)
                assert found
                page.write_text(
                    f"{text[: found.end(1)]}\n{table}\n{text[found.start(3) :]}", "utf-8"
                )
            print(f"{name}: {time.perf_counter() - start:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)  # the commands' advice to a requester
    main(sys.argv[1:])
