from .aggregation.api import Aggregation as Aggregation
from .aggregation.api import aggregate as aggregate
from .aggregation.crowds import fit_crowd as fit_crowd
from .core.problem import Problem as Problem
from .core.protocols import Belief as Belief
from .core.protocols import Crowd as Crowd
from .core.registry import register as register
from .errors import InputError as InputError
from .labels.datasets.load import load_dataset as load_dataset
from .labels.read import read_labels as read_labels
from .labels.table import LabelTable as LabelTable
from .models.annotators.storage import FittedCrowd as FittedCrowd
from .wrappers.answer_history import AnswerHistory as AnswerHistory
from .wrappers.choose_worker import ChooseWorker as ChooseWorker

__version__: str
