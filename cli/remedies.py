"""`evenhand remedies`, `grade` and `rates`."""

import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli import job_progress as jobs
from cli.card import RunName
from cli.common import ReportFormat, StudyOption, open_scope, say, short_lived
from cli.imports import Mapping, column_mapping
from cli.limits import limit_options

if TYPE_CHECKING:
    from judging.spending.limits import LimitChanges

app = typer.Typer()


@app.command()
@short_lived()
def remedies(
    name: RunName,
    format: ReportFormat = "text",
    export: Annotated[
        str | None,
        typer.Option(
            metavar="REMEDY",
            help="The one to write to --out, such as refer or best-wording.",
        ),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE.json", help="For evenhand grade.")] = None,
    study: StudyOption = None,
) -> None:
    """Set a run's judge beside ways to steady it, or export one. It makes no call."""
    from judging.remedies import service
    from reports.formats import one_line, render
    from reports.remedies import report

    if (export is None) != (out is None):
        raise typer.BadParameter("give both, or neither", param_hint="--export and --out")
    scope = open_scope(study)
    found = service.remedies(scope, name)
    if export and out:
        from exchange import remedy

        remedy.write(remedy.export(scope, name, export), out)
        if export != found.recommended:
            say(one_line(f"This is not the recommended remedy. {found.recommendation}"))
        say(f"Wrote {out}. Next: evenhand grade {shlex.quote(str(out))} LOGS --out verdicts.csv")
    if not export or format != "text":
        typer.echo(render(report(found), format))
    if found.further and not export:
        where = f" --study {shlex.quote(study)}" if study else ""
        more = f"--wordings {found.further.wordings}{where}"
        say(f"To make them: evenhand run --name {shlex.quote(name)} {more}")


@app.command()
@limit_options
def grade(
    file: Annotated[Path, typer.Argument(metavar="FILE.json", help="An exported remedy.")],
    items: Annotated[list[Path], typer.Argument(metavar="ITEMS...", help="Files or folders of logs.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The table of verdicts, such as verdicts.csv.")],
    queue: Annotated[
        bool, typer.Option("--queue", help="Add the referred items to the study, first in its Label queue.")
    ] = False,
    forget: Annotated[
        bool, typer.Option("--forget", help="Delete the stored logs and replies once the table is written.")
    ] = False,
    api_base: Annotated[
        str | None,
        typer.Option(metavar="URL", help="The endpoint. One that only the file names gets no key."),
    ] = None,
    judge: Annotated[
        str | None,
        typer.Option(metavar="python/FILE.py:NAME", help="The remedy's Python function, to let it run."),
    ] = None,
    python: jobs.PythonOption = None,
    column: Mapping = None,
    prefix: Annotated[str, typer.Option(help="Put this before every id.")] = "",
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show calls, tokens and cost, and stop.")
    ] = False,
    *,
    limits: "LimitChanges",
    study: StudyOption = None,
) -> None:
    """Apply an exported remedy to new logs. Ctrl-C pauses; the same command resumes."""
    from exchange import grading, remedy
    from exchange.imports.files import Options
    from exchange.tables.write import write_rows
    from judging.grading import service
    from reports.formats import one_line

    grader, typed = remedy.grader(remedy.read(file), api_base, judge, python)
    grading.check_target(out, [file, *items])
    scope = open_scope(study, create=True)
    if queue:
        service.check_queue(scope, grader)
    notes: list[str] = []
    with grading.batch(grader, items, Options(column_mapping(column), prefix=prefix), notes) as batch:
        estimate = service.estimate(scope, grader, batch, limits)
        calls = f"At most {estimate}." if estimate.calls else "No new calls to make."
        for line in (*notes, grading.destination(grader, typed), calls, *estimate.notes):
            say(one_line(line))
        if dry_run:
            return
        job_id = service.prepare(scope, grader, batch, limits)
    jobs.follow(scope, job_id, typed=typed)
    rows = service.results(scope, job_id, grader)
    write_rows(out, service.COLUMNS, rows)
    outcomes = sorted(Counter(verdict for _, verdict, *_ in rows).items())
    say(f"Wrote {out}: {', '.join(f'{number:,} {verdict}' for verdict, number in outcomes)}.")
    if queue:
        say(f"Referred items in the Label queue: {service.refer(scope, job_id, grader):,}.")
    if forget:
        service.forget(scope, job_id)


@app.command()
@short_lived()
def rates(
    name: RunName,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="source, or a metadata column such as agent.")
    ] = None,
    format: ReportFormat = "text",
    collect: Annotated[
        tuple[str, str] | None,
        typer.Option(
            metavar="GROUP GROUP", help="Put first in the Label queue the items that would settle these two."
        ),
    ] = None,
    study: StudyOption = None,
) -> None:
    """Print the share that a judge calls unsafe, corrected by labels, and which groups can be ranked."""
    from judging.rates import service
    from reports.formats import render
    from reports.rates import report

    if collect and by is None:
        raise typer.BadParameter("name the groups' column with --by", param_hint="--collect")
    scope = open_scope(study)
    if collect and by:
        say(f"Items put first in the Label queue: {service.collect(scope, name, by, *collect):,}.")
    else:
        typer.echo(render(report(service.rates(scope, name, by)), format))
