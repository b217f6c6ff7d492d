"""The commands. Each imports what it needs when it runs, so that `--help` answers at once."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import lope
from lope.base.yaml_files import parse_assignments

app = typer.Typer(
    help="Teach MuJoCo robots to move, and reuse what they have learned.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
new = typer.Typer(help="Start a package of your own.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(new, name="new")

RunFolder = Annotated[Path, Argument(metavar="RUN", help="A run's folder.")]
Algo = Annotated[
    str | None, Option(metavar="NAME", help="The algorithm; softq unless --from has another.")
]
Seed = Annotated[int | None, Option(min=0, metavar="N", help="The source of every random stream.")]
FreshSeed = Annotated[int, Option(min=0, metavar="N", help="Chooses the episodes.")]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="A new folder; by default one under runs/.")
]
Seconds = Annotated[float | None, Option(metavar="S", help="Stop after this long.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Robot = Annotated[str | None, Option(metavar="NAME|FILE", help="Use this robot instead.")]
Task = Annotated[str | None, Option(metavar="NAME|FILE", help="Use this task instead.")]
Script = Annotated[
    Path | None, Option(metavar="FILE", help="A list of {task: NAME, seconds: S} for one episode.")
]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting; `lope list NAME` shows them."),
]
Plugin = Annotated[
    list[str] | None, Option(metavar="FILE|MODULE", help="Load a plugin that is not installed.")
]


def count(text: str) -> int:
    """A whole number, also when written as 2e5 or 200_000."""
    if not float(text).is_integer():
        raise ValueError(text)
    return int(float(text))


@app.command()
def train(
    robot: Annotated[
        str | None,
        Argument(help="A robot's name or file, a Gymnasium id, or a task that needs no robot."),
    ] = None,
    task: Annotated[str | None, Argument(help="A task's name or YAML file.")] = None,
    algo: Algo = None,
    init: Annotated[
        Path | None, Option("--from", metavar="RUN", help="Start from this run's policy.")
    ] = None,
    steps: Annotated[
        int | None, Option(parser=count, metavar="N", help="Transitions to train for.")
    ] = None,
    seconds: Seconds = None,
    seed: Seed = None,
    out: Out = None,
    config: Annotated[Path | None, Option(metavar="FILE", help="A YAML file of settings.")] = None,
    threads: Annotated[int | None, Option(metavar="N", help="Processor threads to use.")] = None,
    device: Annotated[
        str | None, Option(metavar="cpu|cuda", help="Where the networks train.")
    ] = None,
    set_: Set = None,
    plugin: Plugin = None,
) -> None:
    """Train a policy: lope train walker walk, or lope train Walker2d-v5."""
    from lope.cli.progress import ProgressDisplay
    from lope.cli.summaries import print_run

    run = lope.train(
        robot,
        task,
        algo=algo,
        init=init,
        steps=steps,
        seconds=seconds,
        seed=seed,
        out=out,
        config=config,
        threads=threads,
        device=device,
        settings=parse_assignments(set_ or []),
        plugins=[*(plugin or []), ProgressDisplay()],
    )
    print_run(run, plugin or [])


@app.command()
def resume(
    run: RunFolder,
    steps: Annotated[
        int | None, Option(parser=count, metavar="TOTAL", help="A new total budget.")
    ] = None,
    seconds: Seconds = None,
    set_: Set = None,
    plugin: Plugin = None,
) -> None:
    """Go on from a run's latest checkpoint."""
    from lope.cli.progress import ProgressDisplay
    from lope.cli.summaries import print_run

    settings, plugins = parse_assignments(set_ or []), [*(plugin or []), ProgressDisplay()]
    print_run(
        lope.resume(run, steps=steps, seconds=seconds, settings=settings, plugins=plugins),
        plugin or [],
    )


@app.command("eval")
def evaluate(
    run: RunFolder,
    episodes: Annotated[int | None, Option(min=1, metavar="N", help="Episodes to play.")] = None,
    seed: FreshSeed = 0,
    robot: Robot = None,
    task: Task = None,
    script: Script = None,
    as_json: Json = False,
    set_: Set = None,
    plugin: Plugin = None,
) -> None:
    """Score a run's kept policy on fresh episodes, and judge its gait."""
    from lope.cli.summaries import print_result

    settings = parse_assignments(set_ or [])
    result = lope.evaluate(
        run,
        episodes=episodes,
        seed=seed,
        robot=robot,
        task=task,
        script=script,
        settings=settings,
        plugins=plugin or [],
    )
    if as_json:
        print(json.dumps(result))
    else:
        print_result(result)


@app.command()
def pipeline(
    name: Annotated[str, Argument(metavar="NAME|FILE", help="A stock pipeline or a YAML file.")],
    robot: Robot = None,
    algo: Algo = None,
    seed: Seed = None,
    seeds: Annotated[
        int, Option(min=1, metavar="N", help="Repeat it all with this many seeds, for intervals.")
    ] = 1,
    out: Out = None,
    scratch: Annotated[
        bool, Option("--scratch", help="Also train each child stage from nothing, and compare.")
    ] = False,
    set_: Set = None,
    plugin: Plugin = None,
) -> None:
    """Train several skills, each from an earlier one: lope pipeline walk-run-jump."""
    from lope.cli.progress import ProgressDisplay
    from lope.cli.summaries import print_pipeline

    runs = lope.pipeline(
        name,
        robot=robot,
        algo=algo,
        seed=seed,
        seeds=seeds,
        out=out,
        scratch=scratch,
        settings=parse_assignments(set_ or []),
        plugins=plugin or [],
        watcher=ProgressDisplay(named=True),
    )
    print_pipeline(runs, plugin or [])


@app.command()
def play(
    run: RunFolder,
    video: Annotated[
        Path | None, Option(metavar="FILE", help="Write a .gif or .mp4; needs no display.")
    ] = None,
    seed: FreshSeed = 0,
    task: Task = None,
    script: Script = None,
    set_: Set = None,
    plugin: Plugin = None,
) -> None:
    """Watch a run's kept policy in MuJoCo's viewer, or film it. A commanded run takes the keys."""
    from lope.config.unused import refuse_unused
    from lope.runs.playback import record, view

    settings = parse_assignments(set_ or [])
    refuse_unused(settings, ["eval.episodes"], "it is for lope eval")
    options: dict[str, Any] = {"seed": seed, "task": task, "script": script, "settings": settings}
    if video:
        record(run, video, **options, plugins=plugin or [])
        print(f"Wrote {video}")
    else:
        view(run, **options, plugins=plugin or [])


@app.command()
def report(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Runs, or folders of runs.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="By default report.html.")] = None,
    set_: Set = None,
    plugin: Plugin = None,
) -> None:
    """Write one HTML page with curves, gaits, videos and the settings that differ."""
    settings = parse_assignments(set_ or [])
    print(f"Wrote {lope.write_report(runs, out=out, settings=settings, plugins=plugin or [])}")


@app.command()
def export(
    run: RunFolder,
    onnx: Annotated[Path, Option(metavar="FILE", help="The model to write.")],
    set_: Set = None,
    plugin: Plugin = None,
) -> None:
    """Write a run's kept policy as an ONNX model."""
    for file in lope.export(
        run, onnx, settings=parse_assignments(set_ or []), plugins=plugin or []
    ):
        print(f"Wrote {file}")


@app.command()
def sweep(
    file: Annotated[Path, Argument(metavar="FILE", help="The sweep's YAML file.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="By default runs/NAME, after the file.")
    ] = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Ray cluster.")] = None,
    set_: Set = None,
    plugin: Plugin = None,
) -> None:
    """Run seeds, a grid or a search. A rerun does only what is missing."""
    from lope.cli.summaries import print_sweep

    result = lope.sweep(
        file, out=out, ray=ray, settings=parse_assignments(set_ or []), plugins=plugin or []
    )
    print_sweep(result)
    raise typer.Exit(int(bool(result.failures)))


@app.command("list")
def list_parts(
    name: Annotated[str | None, Argument(help="Explain the settings of this one.")] = None,
    as_json: Json = False,
    plugin: Plugin = None,
) -> None:
    """Show every algorithm, part, robot and task, with its package and settings."""
    from lope.cli.listing import describe_offers, print_offers
    from lope.parts.registry import Registry

    offers = describe_offers(Registry(plugin or []), name)
    if as_json:
        print(json.dumps(offers))
    else:
        print_offers(offers, explain=name is not None)


@app.command()
def check(
    name: Annotated[str, Argument(metavar="ALGORITHM|ROBOT", help="A name, or a robot's file.")],
    picture: Annotated[
        Path | None, Option(metavar="FILE", help="Where to put a robot's picture.")
    ] = None,
    set_: Set = None,
    plugin: Plugin = None,
) -> None:
    """Try an algorithm on toy tasks, or show what Lope makes of a robot."""
    from lope.base.errors import unknown
    from lope.base.paths import is_model, is_yaml
    from lope.cli.robot_check import check_robot
    from lope.parts.registry import Registry
    from lope.testing import run_checks

    registry, settings = Registry(plugin or []), parse_assignments(set_ or [])
    if name in registry.offers["robot"] or is_model(name) or is_yaml(name):
        check_robot(registry, name, settings, picture)
        return
    if name not in registry.offers["algorithm"]:
        raise unknown(
            "algorithm or robot", name, registry.offers["algorithm"] | registry.offers["robot"]
        )
    if picture:
        raise lope.LopeError(f"--picture is for a robot, and {name} is an algorithm")
    failed = False
    for result in run_checks(name, settings=settings, plugins=plugin or []):
        print(f"{result.verdict:9}{result.name:13}{result.detail}", flush=True)
        failed |= result.verdict == "FAILED"
    raise typer.Exit(int(failed))


@new.command("plugin")
def new_plugin(
    name: Annotated[str, Argument(help="The algorithm's name, and the package's.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A new folder; by default ./NAME.")
    ] = None,
) -> None:
    """Write an installable package with a small working algorithm and its test."""
    from lope.cli.scaffold import write_plugin

    folder = write_plugin(name, out or Path(name))
    print(f"Wrote {folder}. Next:\n  pip install -e {shlex.quote(str(folder.resolve()))}")
    print(f"  lope check {name}\n  lope train CartPole-v1 --algo {name}")
