"""Results are kept one to a line, as they come, so that a benchmark can stop and go on."""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

RESULTS = Path(__file__).resolve().parent / "results"

Row = dict[str, Any]


def record(benchmark: str, row: Row) -> None:
    rounded = json.loads(json.dumps(row), parse_float=lambda text: round(float(text), 3))
    print(line := json.dumps(rounded), flush=True)
    with (RESULTS / f"{benchmark}.jsonl").open("a") as file:
        print(line, file=file)


def recorded(benchmark: str) -> dict[str, Row]:
    path = RESULTS / f"{benchmark}.jsonl"
    rows = map(json.loads, path.read_text().splitlines()) if path.exists() else []
    return {row["case"]: row for row in rows}


def parser_of(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )


def case_parser(description: str | None) -> argparse.ArgumentParser:
    parser = parser_of(description)
    parser.add_argument("patterns", nargs="+", help="shell-style patterns of case names")
    parser.add_argument("--table", action="store_true", help="train nothing")
    return parser


def run_cases(
    benchmark: str,
    cases: Iterable[str],
    measure: Callable[[str], Row],
    options: argparse.Namespace,
    shown: Sequence[str] = (),
) -> None:
    """Measure the chosen cases that have no result yet, and print each one's seeds side by side.
    A case's name ends in its seed."""
    chosen = [case for case in cases if any(fnmatch(case, each) for each in options.patterns)]
    for case in chosen:
        if not options.table and case not in recorded(benchmark):
            record(benchmark, {"case": case} | measure(case))
    results, groups = recorded(benchmark), defaultdict(list)
    for case in filter(results.get, chosen):
        groups[case.rpartition("/")[0]].append(results[case])
    for name, seeds in groups.items():
        print(name)
        for key in shown or seeds[0]:
            if key in seeds[0]:
                print(f"  {key:32}", *(row.get(key) for row in seeds))
