"""`lope report`: one HTML page that needs nothing else."""

import base64
import io
import os
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from lope.base.errors import LopeError
from lope.base.outputs import check_output, mark, writing_output
from lope.config.unused import refuse_unused
from lope.config.world import make_environments
from lope.parts.registry import Plugins
from lope.report import figures, tables
from lope.report.comparison import evaluations
from lope.report.tables import Table
from lope.runs.evaluation import Evaluator, trace_episodes
from lope.runs.folder import REPLACED, Run, RunPath
from lope.runs.playback import SHORT_SECONDS, record
from lope.runs.trained import TrainedPolicy
from lope.sim.task.locomotion import Locomotion

# Each video takes seconds to draw and about a megabyte of the page.
MOST_VIDEOS = 6


def write_report(
    runs: RunPath | Iterable[RunPath],
    *,
    out: str | os.PathLike[str] | None = None,
    extra_tables: Mapping[str, Table] | None = None,
    settings: Mapping[str, Any] | None = None,
    plugins: Plugins = (),
) -> Path:
    """Write a page about runs, or about folders of runs such as a pipeline's; return its path.

    By default it is report.html: in the folder if one is given, else in the working folder.
    `settings` change the world of the episodes that are shown, as for `lope.evaluate`.
    """
    folders = [Path(each) for each in ([runs] if isinstance(runs, str | os.PathLike) else runs)]
    refuse_unused(settings or {}, ["eval.episodes"], "a report shows one episode of a run")
    found = [run for folder in folders for run in _runs_in(folder)]
    if not found:
        raise LopeError("name at least one run to report on")
    if blank := [run for run in found if not evaluations(run)]:
        raise LopeError(f"{blank[0].path} has no evaluation in its metrics.jsonl")
    file = Path(out or (folders[0] if len(folders) == 1 else Path()) / "report.html")
    check_output(file, "report")
    groups = tables.group_seeds(found)
    for first, *_ in groups.values() if settings else ():  # Bad ones are the caller's error.
        Evaluator.of(first, settings or {}, plugins)
    kept = tables.kept_results(groups)
    results = tables.results(groups, kept)
    ranked = sorted(results, key=lambda row: -row["return"])
    filmed = {row["runs"] for row in ranked[:MOST_VIDEOS]}
    context = {
        "generator": mark("report"),
        "title": ", ".join(groups) if len(groups) <= 4 else f"{len(found)} runs",
        "tables": {
            "Results": results,
            "Gaits": tables.gaits(kept),
            "Transfer against scratch": tables.transfer(groups),
            **(extra_tables or {}),
        },
        "curves": {
            along: _svg(figures.learning_curves(groups, along)) for along in ("step", "seconds")
        },
        "groups": {
            label: {"terms": _svg(figures.reward_terms(members))}
            | (_episode(members[0], settings or {}, plugins) if label in filmed else {})
            for label, members in groups.items()
        },
        "differences": tables.differences(groups),
    }
    engine = jinja2.Environment(loader=jinja2.PackageLoader("lope.report", "."), autoescape=True)
    engine.filters |= {
        "columns": tables.columns_of,
        "cell": _cell,
        "csv": lambda table: _uri("text/csv", tables.as_csv(table).encode()),
    }
    with writing_output(file, "report") as aside:
        aside.write_text(engine.get_template("page.html").render(context), "utf-8")
    return file


def _runs_in(folder: Path) -> list[Run]:
    """A run that has no evaluation yet has nothing to show."""
    found = (path.parent for path in folder.rglob("policy.safetensors"))
    evaluated = sorted(path for path in found if REPLACED not in path.relative_to(folder).parts)
    if not evaluated:
        Run(folder).load_policy()
    return [Run(path) for path in evaluated]


def _episode(run: Run, settings: Mapping[str, Any], plugins: Plugins) -> dict[str, str | None]:
    """A footfall diagram and a video. Where they cannot be made, the page says why."""
    parts: dict[str, str | None] = {}
    try:
        evaluator = Evaluator.of(run, settings, plugins)
        with closing(make_environments(evaluator.registry, evaluator.config.world, 1, 0)) as envs:
            if isinstance(envs, Locomotion) and envs.body.feet:
                (trace,) = trace_episodes(
                    envs, TrainedPolicy(evaluator.agent, 0), evaluator.config.eval.deterministic
                )
                parts["footfalls"] = _svg(
                    figures.footfalls(trace["contact"], envs.body.feet, envs.step_seconds)
                )
        parts["video"] = _uri("image/gif", _video(run, settings, plugins))
    except LopeError as error:
        parts["problem"] = str(error)
    return parts


def _video(run: Run, settings: Mapping[str, Any], plugins: Plugins) -> bytes:
    if not settings and (beside := run.fresh_video()):
        return beside.read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        record(
            run,
            Path(folder, "video.gif"),
            seconds=SHORT_SECONDS,
            settings=settings,
            plugins=plugins,
        )
        return Path(folder, "video.gif").read_bytes()


def _svg(figure: Figure | None) -> str | None:
    if figure is None:
        return None
    data = io.BytesIO()
    figure.savefig(data, format="svg")
    return _uri("image/svg+xml", data.getvalue())


def _uri(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return "" if value is None else f"{value:,}" if type(value) is int else str(value)
