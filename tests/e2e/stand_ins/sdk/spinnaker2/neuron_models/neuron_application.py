class BaseNeuronApplication:
    pass
