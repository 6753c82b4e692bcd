"""`cogtrace apply`: the labels with a choice of an audit's findings."""

import re
from pathlib import Path
from typing import Annotated

import typer

from cogtrace.cli.audit import FILES
from cogtrace.cli.options import File
from cogtrace.errors import InputError


def apply(
    folder: Annotated[Path, typer.Argument(metavar="AUDIT_FOLDER", help="What `cogtrace audit` wrote.")],
    output: File,
    accept: Annotated[
        list[str] | None, typer.Option(metavar="NUMBERS", help="The findings to apply, as in 2,3.")
    ] = None,
    reject: Annotated[list[str] | None, typer.Option(metavar="NUMBERS", help="Apply all findings but these.")] = None,
) -> None:
    """Write the labels that were audited, with just the findings that you choose."""
    from cogtrace.evaluation import choosing
    from cogtrace.files import refuse_to_overwrite, replacing
    from cogtrace.logs import write_table

    refuse_to_overwrite(output, *(folder / name for name in (*FILES, choosing.FILE)))
    choices = choosing.load_choices(folder)
    labels = choices.apply(_numbers("--accept", accept), _numbers("--reject", reject))
    with replacing(output) as path:
        write_table(labels, path)
    differing = {*labels["item", "skill"].iter_rows()} ^ {(item, skill) for item, skill, _ in choices.given}
    changed, items = len({item for item, _ in differing}), labels["item"].n_unique()
    typer.echo(f"Wrote {output}. The labels of {changed:,} of its {items:,} items differ from those given.")


def _numbers(option: str, lists: list[str] | None) -> list[int] | None:
    if lists is None:
        return None
    words = " ".join(lists).replace(",", " ").split()
    if not all(re.fullmatch(r"[0-9]{1,9}", word) for word in words):
        raise InputError(f"{option} takes the findings' numbers, as in 2,3, and not {','.join(lists)!r}.")
    return [int(word) for word in words]
