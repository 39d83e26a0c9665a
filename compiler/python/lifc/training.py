"""Training a model for the few bits of a chip."""

import importlib.util
from typing import Any

import numpy as np

from ._arrays import as_array
from ._options import Data, is_path
from ._training.settings import take_settings
from .errors import Error
from .program import Program


def finetune(model: Any, x: Data, labels: "Data | None" = None, **options: Any) -> Program:
    """Trains a model for a few epochs through the target's rounding, and returns the best program.

    It takes what `compile` takes, and calibrates on `x` unless `calibrate` is given. It learns from
    class `labels`, from real values there or in `truth`, or else from the float model's outputs.
    A share `validation` of the samples is held out, and the program is never worse on those than
    the calibrated one. Ctrl-C stops early. Further keywords are `epochs`, `batch_size`,
    `learning_rate`, `sparsity`, `seed`, PyTorch's `device`, and `progress`.
    """
    if importlib.util.find_spec("torch") is None:
        raise Error("fine-tuning needs PyTorch", "pip install torch")
    if options.get("target") is None:
        raise Error("fine-tuning needs a `target`", "give 'loihi2' or 'spinnaker2'", "target")
    from ._training.job import train

    settings = take_settings(options)
    if labels is not None and not is_path(labels):
        labels = as_array(labels, "`labels`")
        if options.get("truth") is None and np.any(labels % 1 > 0):
            labels, options["truth"] = None, labels
    return train(model, options | {"input": x, "labels": labels}, settings)
