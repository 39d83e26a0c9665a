import numpy as np
from lava.magma.core.decorator import implements, requires
from lava.magma.core.model.py.model import PyLoihiProcessModel
from lava.magma.core.model.py.ports import PyInPort, PyOutPort
from lava.magma.core.model.py.type import LavaPyType
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.resources import CPU
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol


class Adapter(AbstractProcess):
    dimensions = 1

    def __init__(self, *, shape, num_message_bits=0):
        assert len(shape) == self.dimensions and num_message_bits in (0, 16, 24)
        super().__init__(bits=num_message_bits)
        self.inp, self.out = InPort(shape=shape), OutPort(shape=shape)


@requires(CPU)
class Forward(PyLoihiProcessModel):
    inp = LavaPyType(PyInPort.VEC_DENSE, np.int32)
    out = LavaPyType(PyOutPort.VEC_DENSE, np.int32)

    def run_spk(self):
        values = self.inp.recv()
        assert np.abs(values).max() < 2 ** max(self.proc_params["bits"] - 1, 1)
        self.out.send(values)


class PyToNxAdapter(Adapter):
    pass


class NxToPyAdapter(Adapter):
    pass


class PyToN3ConvAdapter(Adapter):
    dimensions = 3


@implements(proc=PyToNxAdapter, protocol=LoihiProtocol)
class PyToNxModel(Forward):
    pass


@implements(proc=NxToPyAdapter, protocol=LoihiProtocol)
class NxToPyModel(Forward):
    pass


@implements(proc=PyToN3ConvAdapter, protocol=LoihiProtocol)
class PyToN3ConvModel(Forward):
    pass
