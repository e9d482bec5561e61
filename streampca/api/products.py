"""The scores and the report that a fit also writes, from one more pass over the rows that it has parsed."""

from collections.abc import Sequence

from ..core.solution import Settings
from ..engine.job import Job
from ..jobs.form import Form
from ..jobs.transform import Projection, check_score_output, holds_only_scores
from ..model.model import Model
from ..recipe.plan import Plan
from ..writers.atomic import PathLike, check_outputs
from ..writers.parts import is_folder


class Products:
    def __init__(self, scores: PathLike | None, vector: str | None, raw_text: bool, report: PathLike | None) -> None:
        self._scores, self._form, self._raw_text, self._report = scores, Form(vector=vector), raw_text, report

    def prepare(self, other_outputs: Sequence[PathLike | None], inputs: Sequence[str]) -> None:
        """Before the fit, so that it is not run in vain."""
        scores = self._scores
        if scores is not None:
            check_score_output(scores, inputs)
        check_outputs([*other_outputs, self._report, None if scores is None or is_folder(scores) else scores], inputs)
        if self._report is not None:
            from ..report.writing import preload_matplotlib

            preload_matplotlib()

    def carrying(self, plan: Plan, settings: Settings) -> Plan:
        keep = () if holds_only_scores(self._scores) and self._report is None else None
        return plan.carrying(keep, settings.count or len(plan.recipe.names))

    def write(self, model: Model, job: Job) -> None:
        if self._report is None:
            return Projection(model, job, self._form).write(self._scores, self._raw_text)
        from ..report.writing import finish_report, report_surveyor

        surveyor = report_surveyor(model, job)
        if self._scores is None:
            return finish_report(model, surveyor.run(), self._report)
        Projection(model, job, self._form, surveyor).write(self._scores, self._raw_text)
        return finish_report(model, surveyor.result(), self._report)
