"""What the commands say when they end: what was learned, where it is, and what to type next."""

import json
import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from lope.report.comparison import compare_with_scratch
from lope.runs.folder import Run
from lope.runs.trained import SavedPolicy

if TYPE_CHECKING:
    from lope.experiments.sweeping import SweepResult

FIGURES = {
    "length_mean": ("episode length", "{:.1f} steps"),
    "falls": ("falls", "{}"),
    "speed": ("forward speed", "{:.2f} m/s"),
    "ground_speed": ("speed in any direction", "{:.2f} m/s"),
    "speed_error": ("off the commanded velocity", "{:.2f} m/s"),
    "turn_error": ("off the commanded turn", "{:.2f} rad/s"),
    "standing_drift": ("drift when told to stand", "{:.3f} m/s"),
    "standing_step_rate": ("steps when told to stand", "{:.2f} a second"),
    "torque_limit_share": ("a motor is at its limit", "{:.1%} of the time"),
    "joint_speed": ("mean joint speed", "{:.2f} rad/s"),
    "top_joint_speed": ("top joint speed", "{:.1f} rad/s"),
    "action_rate": ("mean change of an action", "{:.1f} full actions a second"),
    "goal_share": ("ended at the goal", "{:.0%} of episodes"),
    "cost_of_transport": ("cost of transport", "{:.2f}"),
    "flight_share": ("off the ground", "{:.1%} of the time"),
    "upright_share": ("upright", "{:.1%} of the time"),
    "other_contact_share": ("not only feet down", "{:.1%} of the time"),
    "longest_step_gap": ("longest wait for a step", "{:.2f} s"),
    "lead_alternation": ("feet take the lead in turn", "{:.0%} of steps"),
    "landing_alternation": ("feet land in turn", "{:.0%} of steps"),
    "jumps": ("jumps", "{:.1f} an episode"),
    "jump_height": ("rise after take-off", "{:.2f} m"),
    "longest_jump_gap": ("longest wait for a jump", "{:.2f} s"),
    "goal_shares": ("share at each goal", "{}"),
}


def print_result(result: Mapping[str, Any]) -> None:
    lines = {"return": _return(result)}
    lines |= {
        label: form.format(result[key]) for key, (label, form) in FIGURES.items() if key in result
    }
    if "target_met" in result:
        lines["episodes that met every goal"] = f"{result['episodes_met']} of {result['episodes']}"
        lines[f"{result.get('gait', 'the')} target"] = _verdict(result)
    width = max(map(len, lines))
    for label, text in lines.items():
        print(f"{label:{width}}  {text}")


def print_run(run: Run, plugins: Sequence[str]) -> None:
    rows = run.metrics
    last = rows[-1]
    if planned := [row for row in rows if "converged" in row]:
        outcome = "Converged" if planned[-1]["converged"] else "Had not converged"
        print(f"\n{outcome} after {planned[-1]['sweeps']:.0f} sweeps, in {last['seconds']:.1f} s.")
    elif run.config.components:
        outcome = "Composed" if "finished_early" in last else "Began to compose"
        print(f"\n{outcome} in {last['seconds']:.0f} s, with no environment step.")
    else:
        print(f"\nTrained for {last['step']:,} steps in {last['seconds']:.0f} s.")
    if values := [row["value"] for row in rows if "value" in row]:
        print(f"The critic's mean value over the last states visited: {values[-1]:.4g}")
    print(f"The policy kept: {_headline(run)}\nIt is in {run.path}. Next:")
    next_steps: list[tuple[Any, ...]] = [
        ("eval",),
        ("play", "--video", run.path / "play.gif"),
        ("report",),
    ]
    if "finished_early" not in last:
        spent = last["step"] >= run.config.steps
        next_steps.append(("resume", "--steps", 2 * last["step"]) if spent else ("resume",))
    for words in next_steps:
        print(" ", run.command(*words, plugins=plugins))


def print_pipeline(runs: Mapping[str, Run], plugins: Sequence[str]) -> None:
    seconds = sum(run.metrics[-1]["seconds"] for run in runs.values())
    print(f"\nTrained {len(runs)} runs, for {seconds:.0f} s between them.")
    for name, run in runs.items():
        print(f"  {name:{max(map(len, runs))}}  {_headline(run)}")
    stages = defaultdict(list)
    for run in runs.values():
        stages[run.path.name].append(run)
    for stage, figures in compare_with_scratch(stages).items():
        print(f"\n{stage} against scratch: {figures.pop('verdict')}")
        for label, figure in figures.items():
            print(f"  {label:{max(map(len, figures))}}  {figure}")
    name, first = next(iter(runs.items()))
    folder = first.path.parents[name.count("/")]
    pictures = sorted(
        path.name for path in folder.iterdir() if path.suffix in (".gif", ".png", ".html")
    )
    print(f"The runs are in {folder}, with {', '.join(pictures)}. Next:")
    for first_seed, *_ in stages.values():
        print(" ", first_seed.command("eval", plugins=plugins))


def print_sweep(result: "SweepResult") -> None:
    print(f"\n{len(result.runs)} runs are in {result.path}; {len(result.failures)} failed.")
    for path, reason in result.failures.items():
        print(f"  {path}: {reason}")
    if result.trials and (best := dict(result.trials[0])).pop("state") == "complete":
        print(f"The best is trial {best.pop('trial')}, with a return of {best.pop('return'):.4g}:")
        print(" ", shlex.join(f"--set={key}={json.dumps(value)}" for key, value in best.items()))
    if result.runs:
        print(f"Open {result.path / 'report.html'}")


def _headline(run: Run) -> str:
    result = SavedPolicy(run).result
    text = f"return {_return(result)}"
    if result.get("gait") == "jump":
        return f"{text}, jumps of {result['jump_height']:.2f} m, target {_verdict(result)}"
    if "target_met" in result:
        return f"{text}, {result['speed']:.2f} m/s, target {_verdict(result)}"
    return text


def _return(result: Mapping[str, Any]) -> str:
    digits = 1 if abs(result["return_mean"]) >= 10 else 3
    mean, spread = (f"{result[key]:.{digits}f}" for key in ("return_mean", "return_std"))
    return f"{mean} +- {spread} over {result['episodes']} episodes"


def _verdict(result: Mapping[str, Any]) -> str:
    return "met" if result["target_met"] else f"missed ({'; '.join(result['missed'])})"
