"""Follows a real forward pass, operator by operator, and keeps every tensor's labels."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ..errors import Error
from ._labels import Labels
from ._operators import RULES, Call

_REMEDIES = {
    "max_pool": "train with average pooling or a strided convolution instead",
    "softmax": "return the values before it, which predict the same class",
    "_norm": "train with BatchNorm1d or BatchNorm2d instead, which fold into the weights",
}
_USUAL_REMEDY = (
    "between snnTorch's neurons, use only linear layers, average pooling, batch norm, sums and "
    "constant factors; apply anything else to the data or the results"
)
_RANDOM_REMEDY = (
    "encode spikes outside the module and pass them as a sequence; give dropout "
    "training=self.training; add noise only while training"
)


def tensors_in(value: Any) -> list[Any]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def _named_arguments(operator: Any, args: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
    return {
        parameter.name: args[i]
        if i < len(args)
        else kwargs.get(parameter.name, parameter.default_value)
        for i, parameter in enumerate(operator._schema.arguments)
    }


class Tracer(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, root: Any) -> None:
        """Adds hooks to `root`, to learn which module runs an operator."""
        super().__init__()
        self.labels = Labels()
        self.warnings: list[str] = []
        self._paused = False
        self._running: list[tuple[str, str]] = []
        for name, module in root.named_modules():
            entry = (name, type(module).__name__)
            module.register_forward_pre_hook(lambda *_, entry=entry: self._running.append(entry))
            module.register_forward_hook(self._leave)

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        # Otherwise PyTorch spends seconds on importing its compiler.
        return False

    def _leave(self, *_: Any) -> None:
        self._running.pop()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        before, self._paused = self._paused, True
        try:
            yield
        finally:
            self._paused = before

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if self._paused:
            return operator(*args, **kwargs)
        if torch.is_inference_mode_enabled():
            # In this mode, operators such as `linear` arrive before they are taken apart.
            with self:
                if (result := operator.decompose(*args, **kwargs)) is not NotImplemented:
                    return result
        varying = [t for t in tensors_in([args, kwargs]) if self.labels.varies(t)]
        is_random = torch.Tag.nondeterministic_seeded in operator.tags
        if not varying and not is_random:
            return operator(*args, **kwargs)

        kind = operator.overloadpacket.__name__
        arguments = _named_arguments(operator, args, kwargs)
        writes = operator._schema.is_mutable and torch.Tag.inplace_view not in operator.tags
        if writes and kind.endswith("_"):
            before = args[0].clone()
            self.labels.assign(before, self.labels.of(args[0]))
            arguments[next(iter(arguments))] = before
        result = operator(*args, **kwargs)
        outputs = tensors_in(result)
        storages = {id(tensor.untyped_storage()) for tensor in varying}
        if outputs and not writes and all(id(t.untyped_storage()) in storages for t in outputs):
            return result

        name, module_type = self._running[-1] if self._running else ("", "forward")
        word = kind.strip("_").removeprefix("native_").removesuffix("_with_indices")
        description = f"{word} in {module_type}" + (f" '{name}'" if name else "")
        if kind == "_local_scalar_dense":
            self.warnings.append(
                f"{module_type} reads a value that depends on the input into Python; lifc takes it "
                "to have no effect on the network"
            )
        if outputs:
            call = Call(self.labels, operator, arguments, outputs[0], name or word, description)
            self._label(call, kind.removesuffix("_"), varying, is_random, outputs)
        return result

    def _label(
        self, call: Call, kind: str, varying: list[Any], is_random: bool, outputs: list[Any]
    ) -> None:
        try:
            if is_random:
                raise call.refuse("draws random numbers", _RANDOM_REMEDY)
            # A constant that is only shaped like an unknown value is still known.
            if not kind.endswith("_like") and not kind.startswith("new_"):
                for tensor in varying:
                    if (unknown := self.labels.unknown_in(self.labels.of(tensor))) is not None:
                        raise unknown.error
            if kind not in RULES:
                remedy = next((r for key, r in _REMEDIES.items() if key in kind), _USUAL_REMEDY)
                raise call.refuse("has no exact form in a spiking network", remedy)
            self.labels.assign(call.result, RULES[kind](call))
        except Error as error:
            depth = max((self.labels.depth_of(self.labels.of(t)) for t in varying), default=(-1, 0))
            label = self.labels.new_unknown(error, depth)
            for tensor in outputs:
                self.labels.assign(tensor, label)
