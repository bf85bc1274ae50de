"""What each rule does. A job skips what is done already, and returns the files it stands for."""

from collections.abc import Callable, Iterable
from pathlib import Path

from segfuse.pipeline.jobs import data, fusion, judging, report, scores, teachers, training
from segfuse.pipeline.run import Run

JOBS: dict[str, Callable[[Run, str], Iterable[Path]]] = {
    "draw_scenes": data.draw_scenes,
    "download_weights": data.download_weights,
    "train_teacher": training.train_teacher,
    "import_predictions": teachers.predict,
    "run_network": teachers.predict,
    "index_cache": teachers.index_cache,
    "describe_images": judging.describe_images,
    "fit_judge": judging.fit_judge,
    "probe": training.probe,
    "choose_policy": fusion.choose_policy,
    "fuse": fusion.fuse,
    "train_student": training.train_student,
    "time_student": training.time_student,
    "score": scores.score,
    "write_scores": scores.write_scores,
    "diagnose": scores.diagnose,
    "write_report": report.write_report,
}
