"""Plan and perform the tasks of a run that is owned."""

from gatepost.engine.acceptance import StepChecker, accept, check_data, require_input, result_of
from gatepost.engine.compat.envelope import enveloped
from gatepost.engine.context import RunContext, find_step
from gatepost.engine.errors import FatalError, TaskError, describe_violations
from gatepost.engine.executor import Executor, recorded_outcome
from gatepost.engine.model_choice import models_of, pool_for
from gatepost.engine.observer import Listener, Observer
from gatepost.engine.planner import Outcome, Perform, Planner, State, Task, role_of
from gatepost.engine.settings import DEFAULT_CONCURRENCY, ModelChoice, RunSettings
from gatepost.engine.single_step import plan_one_step
from gatepost.engine.steps.nested import inputs_for, list_items
from gatepost.engine.steps.shell import variables
from gatepost.engine.task_inputs import TaskInputs
from gatepost.engine.try_log import TryLog

__all__ = [
    "DEFAULT_CONCURRENCY",
    "Executor",
    "FatalError",
    "Listener",
    "ModelChoice",
    "Observer",
    "Outcome",
    "Perform",
    "Planner",
    "RunContext",
    "RunSettings",
    "State",
    "StepChecker",
    "Task",
    "TaskError",
    "TaskInputs",
    "TryLog",
    "accept",
    "check_data",
    "describe_violations",
    "enveloped",
    "find_step",
    "inputs_for",
    "list_items",
    "models_of",
    "plan_one_step",
    "pool_for",
    "recorded_outcome",
    "require_input",
    "result_of",
    "role_of",
    "variables",
]
