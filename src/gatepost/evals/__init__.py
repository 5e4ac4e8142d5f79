"""Running a workflow over cases, and scoring it."""

from gatepost.evals.cases import read_cases
from gatepost.evals.evaluation import Evaluation
from gatepost.evals.scoring import Threshold, load_scorers

__all__ = ["Evaluation", "Threshold", "load_scorers", "read_cases"]
