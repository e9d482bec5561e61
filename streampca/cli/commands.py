"""The commands, each a thin layer over the library."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

import streampca

from .. import __version__
from ..core.solution import ComponentCount
from ..engine.solvers.choice import SOLVERS
from ..errors import UsageError
from ..messages.notices import Notice, Topic, announce, log
from ..model import summary
from ..model.model import Model
from ..recipe.recipe import MISSING_MODES
from ..writers.atomic import STDOUT
from . import options


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="streampca")
def cli() -> None:
    """Exact PCA on data larger than RAM.

    INPUT is a file, a folder, a glob, a URL, or - for standard input.
    """


def _show(model: Model, as_json: bool) -> None:
    if as_json:
        announce(summary.remarks(model))
    print(json.dumps(summary.as_dict(model)) if as_json else summary.as_text(model), flush=True)


@contextmanager
def _leaving_out(*topics: Topic) -> Iterator[None]:
    """Notices that the summary is about to give."""

    def passes(record: logging.LogRecord) -> bool:
        return not (isinstance(record.msg, Notice) and record.msg.topic in topics)

    log.addFilter(passes)
    try:
        yield
    finally:
        log.removeFilter(passes)


table_output = click.option(
    "-o",
    "--output",
    metavar="FILE",
    default=STDOUT,
    help=".csv, .tsv, .jsonl, .parquet or .npy. Default: standard output.",
)


@cli.command()
@options.inputs
@options.components
@click.option("--center/--no-center", default=True, help="Whether the mean comes off. Default: it does.")
@click.option("--standardize", is_flag=True, help="Scale each column to unit variance first.")
@click.option("--whiten", is_flag=True, help="Scale the scores to unit variance.")
@click.option("--ddof", type=float, default=1, metavar="N", help="The covariance divides by n - N. Default: 1.")
@click.option(
    "--scale-ddof", type=float, default=0, metavar="N", help="The same for --standardize. Default: 0; R uses 1."
)
@click.option("--columns", metavar="LIST", multiple=True, help="The features: names, first:last ranges, * patterns.")
@click.option("--exclude", metavar="LIST", multiple=True, help="Columns that are not features.")
@click.option("--missing", type=click.Choice(MISSING_MODES), help="Default: drop such rows, unless most are.")
@click.option(
    "--normalize",
    metavar="l2|TOTAL",
    callback=options.word_or_number,
    help="Scale each row to unit length, or to this sum.",
)
@click.option("--log1p", metavar="LIST", multiple=True, help="Take log(1 + x) of these columns. '*' is all.")
@options.fweights
@options.aweights
@click.option(
    "--solver", type=click.Choice(SOLVERS), default="auto", help="Default: covariance, unless the data is very wide."
)
@click.option("--float32", is_flag=True, help="Multiply in float32, at up to twice the speed, and give float32 scores.")
@click.option("-o", "--output", metavar="MODEL.npz", help="Save the model.")
@click.option("--scores", metavar="FILE", help="Also write the input's scores.")
@options.vector
@click.option("--report", metavar="FILE.html", help="Also write a report.")
@options.raw_text
@options.as_json
@options.checkpoint
@options.checkpoint_every
@options.reading_and_running
def fit(inputs: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """Fit a model and print its summary."""
    _check_model_name(flags["output"])
    with _leaving_out(Topic.ROWS, Topic.RESULT, *(() if as_json else (Topic.SKIPPED,))):
        model = streampca.fit(inputs, **options.as_keywords(flags))
    _show(model, as_json)


def _check_model_name(output: str | None) -> None:
    if output is not None and output.lower().endswith((".csv", ".tsv", ".jsonl", ".parquet", ".npy", ".html")):
        raise UsageError("-o saves the model, as in -o model.npz. For scores use --scores, and for a page --report.")


@cli.command()
@options.model_path
@options.inputs
@table_output
@options.components
@options.keep
@click.option("--reconstruct", is_flag=True, help="Write the features as the components rebuild them, not the scores.")
@click.option("--diagnostics", is_flag=True, help="Add the columns t2 and spe.")
@options.vector
@options.raw_text
@options.reading_and_running
def transform(model_path: str, inputs: tuple[str, ...], **flags: Any) -> None:
    """Write each row's scores. With -o FOLDER/, the workers write Parquet parts."""
    streampca.write_scores(model_path, inputs, **options.as_keywords(flags))


@cli.command()
@options.model_path
@options.inputs
@table_output
@options.components
@click.option("--top", type=int, metavar="N", help="How many rows to list. Default: 20.")
@click.option("--all", is_flag=True, help="Every row beyond a limit, in input order, and from a pipe as it arrives.")
@click.option("--confidence", type=float, default=0.99, metavar="P", help="Of the control limits. Default: 0.99.")
@click.option("--reference", metavar="INPUT", help="Take the limits from these normal rows, not from theory.")
@options.keep
@options.raw_text
@options.reading_and_running
def outliers(model_path: str, inputs: tuple[str, ...], **flags: Any) -> None:
    """List the worst rows, and the columns responsible."""
    streampca.outliers(model_path, inputs, **options.as_keywords(flags))


@cli.command()
@options.model_path
@click.argument("inputs", metavar="[INPUT...]", nargs=-1)
@click.option("-o", "--output", metavar="MODEL", help="Save the new model here. Default: in place.")
@options.components
@click.option("--standardize/--no-standardize", default=None, help="Default: as the model has it.")
@click.option("--whiten/--no-whiten", default=None, help="Default: as the model has it.")
@click.option("--columns", metavar="LIST", multiple=True, help="Keep only these of the model's features.")
@click.option("--exclude", metavar="LIST", multiple=True, help="Leave these features out.")
@options.fweights
@options.aweights
@options.as_json
@click.option("--assume-new", is_flag=True, help="Files that took the place of held ones have only new rows.")
@options.checkpoint
@options.checkpoint_every
@options.reading_and_running
def update(model_path: str, inputs: tuple[str, ...], output: str | None, as_json: bool, **flags: Any) -> None:
    """Add new rows to a saved model, or solve it again with other settings."""
    _check_model_name(output)
    with _leaving_out(Topic.ROWS, Topic.RESULT):
        model = streampca.update(model_path, inputs or None, output=output or model_path, **options.as_keywords(flags))
    _show(model, as_json)


@cli.command()
@click.argument("models", metavar="MODEL...", nargs=-1, required=True)
@click.option(
    "-o", "--output", metavar="MODEL", required=True, help="Save the merged model. It may be one of the inputs."
)
@options.components
@click.option("--assume-new", is_flag=True, help="The models share no row, where their files cannot tell.")
@options.as_json
def merge(models: tuple[str, ...], output: str, n_components: ComponentCount, assume_new: bool, as_json: bool) -> None:
    """Combine models into exactly the model of all their rows."""
    _check_model_name(output)
    model = streampca.merge(models, ... if n_components is None else n_components, assume_new=assume_new, output=output)
    announce(model._history.about(Topic.HINT))
    _show(model, as_json)


@cli.command()
@options.model_path
@options.components
@options.as_json
def info(model_path: str, n_components: ComponentCount, as_json: bool) -> None:
    """Print a saved model's summary."""
    model = streampca.load(model_path)
    announce(model._history.about(Topic.HINT))
    _show(model if n_components is None else model.with_components(n_components), as_json)


@cli.command()
@options.model_path
@click.argument("inputs", metavar="[INPUT...]", nargs=-1)
@click.option("-o", "--output", metavar="FILE.html", required=True, help="The page to write.")
@click.option("--label", metavar="COLUMN", help="The column of classes to colour by.")
@options.components
@options.reading_and_running
def report(model_path: str, inputs: tuple[str, ...], **flags: Any) -> None:
    """Write one offline HTML page with tables and figures."""
    streampca.write_report(model_path, inputs or None, **options.as_keywords(flags))
