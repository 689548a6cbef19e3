"""Upload a known list of files behind a progress bar."""

from collections.abc import Sequence

from rich.progress import (
    BarColumn,
    Progress,
    ProgressColumn,
    Task,
    TextColumn,
    TimeRemainingColumn,
)
from rich.text import Text

from app.cli.report import Report
from app.cli.terminal import err
from app.cli.uploader import Uploader
from app.cli.walk import Item


class _Rate(ProgressColumn):
    def render(self, task: Task) -> Text:
        if not (speed := task.speed):
            return Text()
        return Text(f"{speed:,.1f} files/s" if speed >= 1 else f"{60 * speed:.1f} files/min")


def upload_all(uploader: Uploader, items: Sequence[Item], report: Report) -> None:
    """Examples go first, and are ready before anything is classified by them."""
    progress = Progress(
        BarColumn(bar_width=None),
        TextColumn("{task.fields[done]:,}/{task.total:,} done, {task.fields[sent]:,} sent"),
        _Rate(),
        TimeRemainingColumn(),
        TextColumn("left"),
        console=err,
        transient=True,
        refresh_per_second=4,
        disable=not err.is_terminal,
    )
    with progress:
        task = progress.add_task("", total=len(items), done=0, sent=0)
        for labelled in (True, False):
            uploader.submit([item for item in items if bool(item.label) == labelled])
            while uploader.busy:
                for outcome in uploader.collect():
                    report.add(outcome)
                completed = len(report) + uploader.partly_done
                progress.update(task, completed=completed, done=len(report), sent=uploader.sent)
