"""Prints a report as text, HTML, CSV or JSON. In each, users' names and errors stay text."""

import csv
import json
import sys
from collections.abc import Callable, Mapping

import jinja2
import rich.table

from htcondor_exporter.diagnosis.terminal import WIDTH_OF_PROSE, plain, prose, report_console
from htcondor_exporter.formats.text import printable
from htcondor_exporter.report.tables import ROWS_SHOWN, Cell, Report, Table, hours

_STARTS_A_FORMULA = ("=", "+", "-", "@")


def _print_text(report: Report) -> None:
    with report_console() as console:
        width = min(console.width, WIDTH_OF_PROSE)
        console.print(plain(report.title, "bold"))
        for sentence in report.coverage:
            console.print(*prose(sentence, width), sep="\n")
        figures = (
            f"{column.heading}: {column.show(value)}"
            for column, value in report.figures.items()
            if value is not None
        )
        console.print(plain(""), *prose(". ".join(figures) + ".", width), sep="\n")
        if report.summary:
            console.print(plain(""), plain("In brief", "bold"), sep="\n")
        for sentence in report.summary:
            console.print(*prose(sentence, width), sep="\n")
        for table in report.tables:
            console.print(plain(""), plain(table.title, "bold"), sep="\n")
            console.print(*prose(table.note if table.rows else table.if_empty, width), sep="\n", style="dim")
            if table.rows:
                console.print(_terminal_table(table))
            if rest := table.rows[ROWS_SHOWN:]:
                console.print(plain(f"  {len(rest):,} more; --format=csv lists them all.", "dim"))


def _terminal_table(table: Table) -> rich.table.Table:
    printed = rich.table.Table(box=None, padding=(0, 0, 0, 2))
    for column in table.columns:
        printed.add_column(column.heading, justify="left" if column.is_text else "right", overflow="fold")
    for row in table.rows[:ROWS_SHOWN]:
        printed.add_row(*(plain(column.show(cell)) for column, cell in zip(table.columns, row, strict=True)))
    return printed


def _print_html(report: Report) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"hours": hours, "printable": printable}
    page = templates.get_template("report.html").render(report=report, rows_shown=ROWS_SHOWN)
    sys.stdout.buffer.write(f"{page}\n".encode())


def _print_csv(report: Report) -> None:
    """One table, whose first column says which of the report's tables a row is from."""
    rows: list[dict[str, Cell]] = [{"table": "coverage", "note": each} for each in report.coverage]
    rows.append({"table": "total", "first": report.first, "last": report.last, **_figures(report)})
    rows += [{"table": table.key, **record} for table in report.tables for record in table.records()]
    columns = [column for table in report.tables for column in table.columns]
    # The names come first, so that a row is recognised without scrolling.
    names = [column.key for column in columns if column.key in ("outcome", "user", "group", "machine")]
    keys = ["table", *names, *(column.key for column in columns), *_figures(report), "first", "last", "note"]
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    writer = csv.DictWriter(sys.stdout, list(dict.fromkeys(keys)), quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows({key: _for_a_spreadsheet(cell) for key, cell in row.items()} for row in rows)


def _for_a_spreadsheet(cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return cell and round(cell, 6)
    # Where the list separator is a semicolon, a spreadsheet starts a new cell after each.
    parts = printable(cell).split(";")
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(_STARTS_A_FORMULA) else part for part in parts)


def _print_json(report: Report) -> None:
    head = {
        "first": report.first,
        "last": report.last,
        "coverage": report.coverage,
        "total": _figures(report),
        "summary": report.summary,
    }
    print(json.dumps(head | {table.key: table.records() for table in report.tables}, indent=2))


def _figures(report: Report) -> dict[str, float | None]:
    return {column.key: value for column, value in report.figures.items()}


PRINTERS: Mapping[str, Callable[[Report], None]] = {
    "text": _print_text,
    "html": _print_html,
    "csv": _print_csv,
    "json": _print_json,
}
