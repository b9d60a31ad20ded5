"""What calls cost: the estimate before a run, the cap during it, and the bill after it."""

from mathflow_models.cost.budget import Budget, CapReached, Need
from mathflow_models.cost.estimate import Forecast, in_words
from mathflow_models.cost.ledger import Ledger
from mathflow_models.cost.reservations import Reservation
from mathflow_models.cost.tokens import prompt_tokens
from mathflow_models.cost.usage import Bill, Sum, estimated_in, sum_of

__all__ = [
    "Bill",
    "Budget",
    "CapReached",
    "Forecast",
    "Ledger",
    "Need",
    "Reservation",
    "Sum",
    "estimated_in",
    "in_words",
    "prompt_tokens",
    "sum_of",
]
