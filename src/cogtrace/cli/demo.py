"""`cogtrace demo`."""

from dataclasses import replace
from pathlib import Path

import typer

from cogtrace.cli.options import Folder, Quiet, Seed, Threads


def demo(output: Folder = Path("cogtrace-demo"), seed: Seed = 0, threads: Threads = None, quiet: Quiet = False) -> None:
    """Run `fit` on a simulated arithmetic course, and check the result against the truth."""
    from cogtrace.cli import courses
    from cogtrace.cli.results import FILES, fit_and_write
    from cogtrace.estimator import CognitiveTracer
    from cogtrace.files import require_ours
    from cogtrace.logs import read_log

    require_ours(output, [*courses.FILES, *FILES])
    course = courses.arithmetic_course(seed)
    courses.write(course, output)
    if not quiet:
        typer.echo(
            "This course and its students are simulated. cogtrace groups the items only by who got which right, "
            "and then names each group by what its ids share."
        )
    model = CognitiveTracer(seed=seed, threads=threads, quiet=quiet)
    log = read_log(output / "log.csv")
    fit_and_write(model, replace(log, reading=replace(log.reading, source=f"{log.reading.source} (simulated)")), output)
    if not quiet:
        typer.echo("\nWhat it found, beside the truth that it was not told:")
        both = model.skills_.join(course.skills, on="item", suffix="_true").sort("skill", "item")
        for (name,), part in both.group_by("skill", maintain_order=True):
            truth, agreeing = part["skill_true"].value_counts().sort("count", "skill_true").row(-1)
            typer.echo(f"  {name}: {agreeing} of {len(part)} items are '{truth}', such as {part['item'][0]}")
