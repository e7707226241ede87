"""Markdown tables, printed a row at a time as the measurements come."""

from collections.abc import Iterator

Rows = Iterator[list[str]]  # the first is the table's head


def print_rows(rows: Rows) -> None:
    for number, row in enumerate(rows):
        print(
            f"| {' | '.join(row)} |" + ("\n" + "| --- " * len(row) + "|" if number == 0 else ""), flush=True
        )
