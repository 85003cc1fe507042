"""Tools for testing plugins."""

from taktline.testing.invariance import assert_batch_invariant
from taktline.testing.pipelines import run_bytes, run_messages
from taktline.testing.steps import StepRun, run_steps

__all__ = ["StepRun", "assert_batch_invariant", "run_bytes", "run_messages", "run_steps"]
