import enum


class SynapseWordSize(enum.Enum):
    SIZE_32 = 32


class SynapseWordSpec:
    def __init__(self, *, word_size, weight, delay, synapse_type, target):
        assert weight + delay + synapse_type + target == word_size.value
