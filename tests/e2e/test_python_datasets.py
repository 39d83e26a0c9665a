"""PyTorch's data sets and loaders, against the arrays that they hold."""

import itertools

import numpy as np
import pytest
import snntorch as snn
import torch
from torch import nn
from torch.utils.data import DataLoader, IterableDataset, Subset, TensorDataset

import lifc

pytestmark = pytest.mark.filterwarnings("error")
X = torch.rand(100, 6, generator=torch.Generator().manual_seed(0))
Y = torch.arange(100) % 3
PAIRS = TensorDataset(X, Y)


@pytest.fixture(scope="module")
def net():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(6, 3), snn.Leaky(0.9, threshold=0.2, init_hidden=True))


@pytest.fixture(scope="module")
def program(net):
    return lifc.compile(net, "spinnaker2", 8, X)


@pytest.mark.parametrize(
    "data",
    [PAIRS, Subset(PAIRS, range(100)), DataLoader(PAIRS, 32), (X, Y), [X.numpy(), Y.numpy()]],
    ids=lambda data: type(data).__name__,
)
def test_data_brings_its_labels(data, net, program):
    assert lifc.compile(net, "spinnaker2", 8, data).__getstate__() == program.__getstate__()
    assert program.verify(data) == program.verify(X, Y)
    assert program.verify(data, program.run(X).argmax(1)).fixed_accuracy == 1
    np.testing.assert_array_equal(program.run(data), program.run(X))
    np.testing.assert_array_equal(lifc.simulate(program, data), lifc.simulate(program, X))


def test_a_search_for_bits_gets_the_labels(net):
    with pytest.warns(lifc.LifcWarning, match="loses clearly"):
        found, expected = (
            lifc.compile(net, "spinnaker2", 8, max_drop=5, **data).info
            for data in ({"calibrate": PAIRS}, {"calibrate": X, "labels": Y})
        )
    assert found == expected


def test_a_shuffled_loader_keeps_labels_with_their_samples(program):
    loader = DataLoader(TensorDataset(X, torch.tensor(program.run(X).argmax(1))), 32, shuffle=True)
    assert len(set(program.run(X).argmax(1))) > 1
    assert program.verify(loader).fixed_accuracy == 1
    with pytest.warns(lifc.LifcWarning, match="outputs are in its order"):
        program.run(loader)
    with pytest.raises(lifc.Error, match="would not match"):
        program.verify(loader, Y)


def test_only_class_numbers_are_labels(program):
    for data in (DataLoader(X, 32), TensorDataset(X), TensorDataset(X, X), (X, X[:, 0])):
        assert program.verify(data) == program.verify(X)
    np.testing.assert_array_equal(program.run([X[0], X[1]]), program.run(X[:2]))


class Endless(IterableDataset):
    def __iter__(self):
        return itertools.cycle(zip(X, Y, strict=True))


def test_a_limit_ends_the_reading_and_the_random_state_stays(program):
    state = torch.get_rng_state()
    assert program.verify(Endless(), limit=70) == program.verify(X[:70], Y[:70])
    assert torch.equal(torch.get_rng_state(), state)


def time_first(samples):
    return torch.stack([sample[0] for sample in samples]).expand(8, -1, -1)


FAULTS = {
    "may never end": Endless(),
    "gives no samples": DataLoader(PAIRS, 101, drop_last=True),
    "without batches": DataLoader(PAIRS, batch_size=None),
    "ToTensor": DataLoader([(object(), 0)]),
    "first axis is not the sample": (X.expand(8, -1, -1), Y),
    "batch_first=True": DataLoader(PAIRS, 5, collate_fn=time_first),
    "pad all sequences": DataLoader([X[:8], X[:9]]),
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_fault_has_a_remedy(words, program):
    with pytest.raises(lifc.Error, match=words):
        program.run(FAULTS[words])
