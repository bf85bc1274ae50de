"""`segfuse check` and `segfuse download`: what comes before a run."""

from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.filesize import decimal

from segfuse.data import scenes
from segfuse.data.classes import Classes
from segfuse.data.images import Frame, shuffled
from segfuse.errors import listed
from segfuse.pipeline.forecast import Forecast
from segfuse.pipeline.jobs.data import download_weights
from segfuse.pipeline.plan import Plan, open_plan
from segfuse.pipeline.reasons import reasons
from segfuse.pipeline.results import caveats
from segfuse.pipeline.run import Run
from segfuse.pipeline.trial import Trial, try_teachers
from segfuse.report.alerts import outliers


def check_config(config: Path) -> None:
    plan = open_plan([config], {}, is_main_process=True)
    run = Run(plan.config)
    print("The config and the data are sound.", *caveats(run), sep="\n")
    if not (lines := list(reasons(plan))):
        return print("A run would redo nothing.")
    print("A run would start these jobs. Each skips what turns out to be up to date.")
    print(*(f"  {line}" for line in lines), sep="\n")
    with TemporaryDirectory() as folder:
        frame = _some_frame(run, Path(folder))
        if trial := try_teachers(run, frame, plan.pending_writers()):
            _print_trial(trial, frame, run.classes)
        _print_forecast(plan, Forecast(plan, frame, trial.seconds if trial else {}))


def _some_frame(run: Run, scratch: Path) -> Frame:
    if not run.config.target.scenes:
        return shuffled(run.frames("target"), 0)[0]
    scenes.draw_scene("target", 0)[0].save(file := scratch / "00000.png")
    return Frame(file.stem, file)


def _print_trial(trial: Trial, frame: Frame, classes: Classes) -> None:
    print(f"In {frame.path}:")
    for name in trial.diagnosis.pairs:
        shares = sorted(zip(trial.diagnosis.shares(name), classes, strict=True), reverse=True)
        seen = listed((f"{label} {share:.0f}%" for share, label in shares if share), 4)
        took = f"{1000 * trial.seconds[name]:,.0f} ms" if name in trial.seconds else "cached"
        print(f"  {name} sees {seen or 'nothing'} ({took})")
    for alert in outliers(trial.diagnosis, classes):
        print(f"Warning, from this one image: {alert}")


def _print_forecast(plan: Plan, forecast: Forecast) -> None:
    space = decimal(plan.growth + forecast.network_bytes)
    total = timedelta(seconds=round(sum(forecast.seconds.values())))
    print(f"As an estimate for this machine, the run needs up to {total} and {space} of disk:")
    for stage, seconds in sorted(forecast.seconds.items(), key=lambda item: -item[1]):
        print(f"  {stage}: {timedelta(seconds=round(seconds))}")


def download_for(config: Path) -> None:
    """Teachers from the hub are fetched as the config is read."""
    plan = open_plan([config], {}, is_main_process=True)
    for job in plan.jobs.values():
        if job.rule == "download_weights":
            download_weights(Run(plan.config), job.subject)
    print("The run needs nothing more from the hub.")
