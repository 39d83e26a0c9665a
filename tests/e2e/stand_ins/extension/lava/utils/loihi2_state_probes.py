from lava.proc.io.sink import Read

MOST_STEPS = 128


class StateProbe:
    def __init__(self, variable):
        self.variable = variable

    def attach(self):
        self.reader = Read(buffer=MOST_STEPS)
        self.reader.connect_var(self.variable)

    @property
    def time_series(self):
        steps = self.reader.runtime.num_steps
        assert steps <= MOST_STEPS
        return self.reader.data.get()[:, :steps].ravel()
