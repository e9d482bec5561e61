"""Whether one pass into the covariance is the way, and which solvers the memory can hold."""

from ...core import factor, krylov
from ...core.solution import Settings
from ...errors import StreamPCAError, UsageError, check_one_of
from ...messages.message import Option, Words
from ...messages.wording import format_bytes
from ...process.machine import fits_in_memory, usable_memory
from ...recipe.recipe import Recipe
from ..reducers import moments_bytes

SOLVERS = ("auto", "covariance", "qr", "gram", "krylov", "rows")
ALWAYS_COVARIANCE = 4096  # up to this width the matrix is cheap, and it makes the model mergeable
_SOME_COMPONENTS = Option("n_components", 10)
_FIT_FEW = ("Fit a fixed number of components, such as ", _SOME_COMPONENTS)


def wants_covariance(solver: str, recipe: Recipe, settings: Settings, n_rows: int | None, must: Option | None) -> bool:
    """Whether one pass into the covariance is the way, without a first look at the data.

    `must` names an option that only that solver has. A job that no solver can do is refused.
    """
    check_one_of("solver", solver, SOLVERS)
    settings.check_count(len(recipe.names), "feature")
    must = Option("missing", "pairwise") if recipe.missing == "pairwise" else must
    if must and solver not in ("auto", "covariance"):
        raise UsageError(must, " needs the covariance solver")
    if solver == "krylov" and settings.count is None:
        raise UsageError("the krylov solver needs a fixed number of components, such as ", _SOME_COMPONENTS)
    is_best = solver == "auto" and _is_plainly_best(len(recipe.names), settings.count, n_rows)
    if is_best and fits_in_memory(bytes_needed("covariance", recipe)):
        return True
    if must:
        check_covariance_fits(recipe, "Leave out ", must)
        return True
    solvers_that_fit(solver, recipe, settings, n_rows or 0)
    return solver == "covariance"


def _is_plainly_best(width: int, count: int | None, n_rows: int | None) -> bool:
    """A stream of unknown length goes into the covariance where it can, since that needs no scratch space."""
    if width <= ALWAYS_COVARIANCE:
        return True
    if n_rows is None:
        return count is None or 100 * (count + krylov.OVERSAMPLING) > width
    return count is None and n_rows >= width


def check_covariance_fits(recipe: Recipe, *way_out: Words) -> None:
    if not fits_in_memory(needed := bytes_needed("covariance", recipe)):
        raise _refusal(f"the covariance of {len(recipe.names):,} columns", needed, *(way_out or _FIT_FEW))


def _refusal(what: str, needed: float, *way_out: Words) -> StreamPCAError:
    return StreamPCAError(
        f"{what} needs about {format_bytes(needed)} of memory ({needed:,.0f} bytes), and "
        f"{format_bytes(usable_memory())} is free. ",
        *way_out,
        ", or choose fewer columns.",
    )


def solvers_that_fit(solver: str, recipe: Recipe, settings: Settings, n_rows: int) -> list[str]:
    """The named solver, or all that `auto` may take, less those that memory cannot hold. It is never empty."""
    names = ["covariance", "gram", "rows", *(["krylov"] if settings.count else [])] if solver == "auto" else [solver]
    width = len(recipe.names)
    count = settings.count or (min(n_rows, width) if settings.n_components is None else 1)
    needs = {name: bytes_needed(name, recipe, n_rows, count) for name in names}
    if fitting := [name for name in names if fits_in_memory(needs[name])]:
        return fitting
    least = min(names, key=needs.__getitem__)
    what = f"the {least} solver, on {f'about {n_rows:,} rows of ' if n_rows else ''}{width:,} columns,"
    if least == "krylov":
        raise _refusal(what, needs[least], "Lower ", Option("n_components"))
    raise _refusal(what, needs[least], *(_FIT_FEW if solver == "auto" else ("Leave out ", Option("solver"))))


def bytes_needed(solver: str, recipe: Recipe, n_rows: int = 0, count: int = 0) -> float:
    width = len(recipe.names)
    if solver == "covariance":
        return 6 * moments_bytes(recipe)  # two results, their merge, and the eigensolver's copies
    if solver == "gram":
        return 8.0 * (6 * n_rows**2 + 3 * width * count)
    return krylov.bytes_needed(width, count) if solver == "krylov" else factor.bytes_needed(n_rows, width)
