import os
import tempfile

import numpy as np


class StateProbe:
    """Lists all steps of one neuron, then of the next, as Fugu and lava-optimization read it."""

    def __init__(self, variable):
        self.variable = variable
        # The neurons run in a forked process.
        self.file = tempfile.TemporaryFile()  # noqa: SIM115

    def record(self, values):
        os.write(self.file.fileno(), np.asarray(values, np.int32).tobytes())

    @property
    def time_series(self):
        self.file.seek(0)
        steps = np.fromfile(self.file, np.int32).reshape(-1, np.prod(self.variable.shape))
        return steps.T.ravel()
