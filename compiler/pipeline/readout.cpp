#include "compiler/pipeline/readout.h"

#include "runtime/trace/decode.h"

namespace lifc {

Readout::Readout(const std::vector<Tap>& taps, const Output& output, std::size_t populations,
                 const Reading& reading)
    : output_(&taps[output.tap]),
      decoder_(reading.decoder.value_or(output.decoder)),
      shown_(reading.node ? &find_tap(taps, *reading.node) : output_),
      shown_decoder_(reading.node ? Decoder::none : decoder_),
      recording_(populations) {
  watch_tap(*output_, decoder_, recording_);
  watch_tap(*shown_, shown_decoder_, recording_);
}

std::vector<std::size_t> Readout::shape(std::size_t steps) const {
  if (shown_decoder_ == Decoder::none) return {steps, shown_->size};
  return {shown_->size};
}

template <class T>
Outputs Readout::read(const std::vector<PopulationTrace<T>>& trace) const {
  Outputs outputs{decode(*output_, decoder_, trace)};
  outputs.classes = predict(outputs.values);
  if (shown_ != output_ || shown_decoder_ != decoder_)
    outputs.values = decode(*shown_, shown_decoder_, trace);
  return outputs;
}

template Outputs Readout::read(const Trace&) const;
template Outputs Readout::read(const FloatTrace&) const;

}  // namespace lifc
