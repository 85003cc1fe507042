"""What the steps that cut a stream have in common."""

from taktline.model.batch import State
from taktline.model.step import Step
from taktline.steps.windows.cutter import Cutter


class CuttingStep(Step):
    """A step whose whole state is the cutter that its `bind` makes."""

    needs_order = True
    _cutter: Cutter

    @property
    def held(self) -> int:
        return self._cutter.held

    def snapshot(self) -> State:
        return self._cutter.snapshot()

    def restore(self, state: State) -> None:
        self._cutter.restore(state)
