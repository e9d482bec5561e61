"""The solvers that take several passes, cheapest first, and going on with the next when one gives up."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ...process.scratch import ScratchError, spare_scratch_bytes
from .choice import solvers_that_fit
from .costs import Costs
from .covariance import solve_covariance
from .feature_blocks import HELD_BYTES
from .gram import solve_gram
from .krylov import NotConvergedError, solve_krylov
from .passes import Passes, Solved
from .qr import solve_qr, solve_rows

MERGEABLE_WORTH = 2  # another solver must be this many times quicker than the covariance
KRYLOV_RISK = 2  # it is tried first only if it could be this many times quicker, since noise slows it down


def solve_in_passes(passes: Passes, solver: str) -> Solved:
    if solver == "qr":
        return solve_qr(passes)
    passes.start_with_profile()
    settings, profile = passes.settings, passes.profile
    names = solvers_that_fit(solver, passes.job.plan.recipe, settings, profile.moments.n_rows)
    costs = Costs(profile, settings.count, passes.job.source.in_memory, settings.float32, settings.standardize)
    *attempts, last_resort = _in_order(names, costs)
    for attempt in attempts:
        with suppress(NotConvergedError, ScratchError):
            return attempt(passes)
    return last_resort(passes)


def _in_order(names: list[str], costs: Costs) -> list[Callable[[Passes], Solved]]:
    """The cheapest first. Krylov's cost shows only as it runs, so it may come twice: on trial, and to the end."""
    krylov = partial(solve_krylov, block=costs.krylov_block)
    has_room = costs.in_memory or costs.profile.n_bytes <= max(HELD_BYTES, spare_scratch_bytes())
    options: dict[str, tuple[float, Callable[[Passes], Solved]]] = {
        "covariance": (costs.covariance() / MERGEABLE_WORTH, solve_covariance),
        "gram": (costs.gram() * (1 if has_room else 10), solve_gram),
        "rows": (20 * costs.gram(), solve_rows),  # only where nothing else works, since it holds all the rows
        "krylov": (20 * costs.krylov_at_best(), krylov),
    }
    names = sorted(names, key=lambda name: options[name][0])
    seconds, attempts = options[names[0]][0], [options[name][1] for name in names]
    if "krylov" in names[1:] and KRYLOV_RISK * costs.krylov_at_best() <= seconds:
        attempts.insert(0, partial(krylov, patience=seconds / costs.krylov_pass()))
    return attempts
