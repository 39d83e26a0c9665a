"""Turns a traced run into layers, and finds the output among them."""

from __future__ import annotations

import numpy as np

from ..errors import Error
from ._adaptation import fit_adaptive
from ._calling import Run
from ._equations import Equations
from ._maps import Scale, fold
from ._neurons import Layer, NoLeakyNeuron, SeveralStates, fit_leaky, fit_memoryless, refusal
from ._output import Output, candidates, step_signal
from ._signals import Signal, Term
from ._steps import Lagged, Steps
from ._values import Misfit, Value


class Network:
    def __init__(self, run: Run, key: int | str | None) -> None:
        self.run = run
        self.warnings = list(dict.fromkeys(run.tracer.warnings))
        self._layers: dict[Value, Layer] = {}
        steps = Steps(run.tracer.values, run.inputs)
        outputs, errors = candidates(run.tracer, steps, run.results, run.batch, key)
        if not outputs:
            raise errors[0]
        self.equations = Equations(
            steps, [part.value for output in outputs for part in output.parts]
        )
        shown = [output.steps for output in outputs if output.steps]
        likes = (steps.history(state) for state in self.equations.states)
        # The number of steps that were traced.
        self.steps = max(shown or [sum(not x.is_constant for x in own) for own in likes], default=1)
        self.output = self._choose(outputs, errors)

    def _voltage_of(self, spike: Value) -> Value | None:
        match self.equations.firing(spike).margin.factors:
            case [Lagged(state, 0)] if state in self.equations.states:
                return state
        return None

    def layer(self, value: Value) -> Layer:
        """Returns the layer that sends a spike, a state or a floor."""
        if value not in self._layers:
            try:
                self._layers[value] = self._fit(value)
            except NoLeakyNeuron as reason:
                states = [
                    x
                    for x in [value, *self.equations.upstream(value)]
                    if x in self.equations.states
                ]
                raise refusal([*states, value][0], reason) from None
        return self._layers[value]

    def _fit(self, value: Value) -> Layer:
        equations = self.equations
        if value in equations.states:
            reads = [x.value for x in equations.definition(value).factors]
            if any(equations.is_spike(x) and value in equations.upstream(x) for x in reads):
                raise Error(
                    f"the module uses the potential of {value.place}, which resets, in a way that "
                    "no chip can send",
                    "use its spikes, or a readout that never resets (reset_mechanism='none')",
                )
            return fit_leaky(equations, self.steps, value, None)
        if not equations.is_spike(value):
            return fit_memoryless(equations, self.steps, value)
        if (state := self._voltage_of(value)) is None:
            reads = equations.upstream(value)
            answers = any(
                equations.is_spike(x)
                and not set(reads).isdisjoint(equations.states.intersection(equations.upstream(x)))
                for x in reads
            )
            return (fit_adaptive if answers else fit_memoryless)(equations, self.steps, value)
        try:
            return fit_leaky(equations, self.steps, state, value)
        except NoLeakyNeuron as reason:
            try:
                return fit_adaptive(equations, self.steps, value)
            except NoLeakyNeuron as other:
                raise other if isinstance(reason, SeveralStates) else reason from None

    def _sole_value(self, output: Output) -> Value | None:
        """Returns the spike or state of which the output is a multiple."""
        found = {self.equations.steps.place(part.value).value for part in output.parts}
        polynomials = [self.equations.at(Lagged(value)) for value in found]
        factors = [part.value for polynomial in polynomials for part in polynomial.factors]
        return factors[0] if len(factors) == 1 else None

    def _choose(self, outputs: list[Output], errors: list[Error]) -> Output:
        """Prefers spikes to the state beside them, unless the layer is a readout."""
        readable: list[tuple[Output, Value | None]] = []
        for output in outputs:
            try:
                readable.append((output, self._sole_value(output)))
            except Error as error:
                errors.append(error)
        spiking = [(o, value) for o, value in readable if value and self.equations.is_spike(value)]
        if not spiking:
            if errors or not readable:
                # The spikes may be what cannot be read.
                real = [error for error in errors if "place of a maximum" not in error.message]
                if real or not readable:
                    raise (real or errors)[0]
            return max(
                readable, key=lambda pair: (bool(pair[0].steps), pair[1].index if pair[1] else -1)
            )[0]
        output, spike = max(spiking, key=lambda pair: pair[1].index)
        layer = self.layer(spike)
        potential = next(
            (o for o, value in readable if value is layer.state and o.steps == output.steps), None
        )
        if potential is None or layer.adaptation is not None:
            return output
        if layer.reset == "none" and all(
            term.source is not spike for term in layer.drive.signal.terms
        ):
            return potential
        if layer.threshold.min() < max(10, 2 * self.equations.peak(layer.state)):
            return output
        self.warnings.append(
            f"'{layer.state.place.path}' stays far below its threshold, so its potential is taken "
            "as the output; output_index= chooses another"
        )
        return potential

    def _potential_of_spiking(self) -> Value | None:
        """Returns the spike whose layer's potential each step adds to the output."""
        equations = self.equations
        values = {equations.steps.place(part.value).value for part in self.output.parts}
        shown = equations.at(Lagged(values.pop()))
        states = [x.value for x in shown.factors if x.value in equations.states]
        if values or len(states) != 1 or any(part.chain for part in self.output.parts):
            return None
        for spike in (x for x in equations.upstream(states[0]) if equations.is_spike(x)):
            for own in {part.value for part in equations.definition(spike).factors}:
                if self._voltage_of(own) is states[0]:
                    potential = self.layer(own).potential
                    if potential is not None and potential.equals(shown):
                        return own
        return None

    def decoded(self, steps: int) -> tuple[Signal, str]:
        """Returns one step's output, and the decoder that gives the module's from all of them."""
        output = self.output
        decoder = "max" if output.takes_max else "potential"
        is_total = bool(output.steps) or len(output.parts) > 1
        if is_total and not output.constants and (spike := self._potential_of_spiking()):
            return Signal((Term(spike, 0),), np.zeros(output.size)), decoder
        signal = step_signal(self.equations, output, self.steps, steps)
        match signal.terms:
            case [Term(Value() as source, lag, chain)] if (
                self.equations.is_spike(source) and not signal.offset.any()
            ):
                plain = Signal((Term(source, lag),), signal.offset)
                match fold(chain):
                    case _ if output.takes_max:
                        ones = Scale("output.scale", np.ones(output.size))
                        return Signal((Term(source, lag, (*chain, ones)),), signal.offset), decoder
                    case []:
                        return plain, "count"
                    case [Scale(_, factors)] if not output.steps and np.allclose(
                        factors * steps, 1
                    ):
                        return plain, "rate"
        return signal, decoder

    def require_memory(self) -> None:
        """A module of one step takes any axis for more samples, and so seems to forget."""
        if not self.equations.states:
            raise Misfit(
                "nothing in the module has a state that lasts from step to step",
                "give a module with neurons, whose forward() keeps or returns their state",
            )
