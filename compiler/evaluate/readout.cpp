#include "compiler/evaluate/readout.h"

#include <fmt/format.h>

#include "runtime/base/error.h"
#include "runtime/base/option.h"

namespace lifc {

void Outputs::append(const Outputs& more) {
  values.append(more.values);
  classes.insert(classes.end(), more.classes.begin(), more.classes.end());
}

Readout::Readout(const std::vector<Tap>& taps, const Output& output, std::size_t populations,
                 const Reading& reading)
    : output_(&taps[output.tap]),
      decoder_(reading.weighted ? Decoder::none : reading.decoder.value_or(output.decoder)),
      weighted_(reading.weighted),
      shown_decoder_(reading.decoder == Decoder::max ? Decoder::max : Decoder::none),
      recording_(populations) {
  const auto classes = reading.classes || weighted_ ? reading.classes : output.classes;
  if (classes) check_classes(width(), *classes);
  classes_ = classes;
  watch_tap(*output_, decoder_, recording_);
  if (!reading.node) return;
  const Tap& node = find_tap(taps, *reading.node);
  shown_ = reading.decoder == Decoder::potential ? potentials_of(node) : node;
  watch_tap(*shown_, shown_decoder_, recording_);
}

std::size_t Readout::width() const {
  if (classes_) return *classes_;
  return weighted_ && !weighted_->weights.empty() ? weighted_->weights.size() / output_->size
                                                  : output_->size;
}

std::vector<std::size_t> Readout::shape(std::size_t steps) const {
  const std::size_t size = shown_ ? shown_->size : width();
  if (shown_ ? shown_decoder_ == Decoder::none : is_raster()) return {steps, size};
  return {size};
}

template <class T>
Outputs Readout::read(const std::vector<PopulationTrace<T>>& trace, Lengths lengths) const {
  Outputs outputs{decode(*output_, decoder_, trace, lengths)};
  if (weighted_) outputs.values = decode(*weighted_, outputs.values);
  if (classes_) outputs.values = vote(outputs.values, *classes_);
  outputs.classes = predict(outputs.values);
  if (shown_) outputs.values = decode(*shown_, shown_decoder_, trace, lengths);
  return outputs;
}

template <class T>
Samples<float> Readout::signal(const std::vector<PopulationTrace<T>>& trace,
                               Lengths lengths) const {
  const Samples<float> raster =
      decode(reads_spikes() ? *output_ : potentials_of(*output_), Decoder::none, trace, lengths);
  return is_raster() && classes_ ? vote(raster, *classes_) : raster;
}

RunningReadout::RunningReadout(const Readout& readout)
    : readout_(&readout),
      output_(readout.decoder_, readout.output_->size),
      shown_(readout.shown_decoder_, readout.shown_ ? readout.shown_->size : 0) {
  if (readout.weighted_) {
    throw Error("weights on the output need a whole sample, and these are too long to hold",
                fmt::format("write the raster with {} none, and weigh that", option("decode")));
  }
}

template <class T>
Outputs RunningReadout::read(const std::vector<PopulationTrace<T>>& trace, Lengths lengths,
                             bool is_last) {
  const Readout& readout = *readout_;
  const auto advance = [&](RunningDecoder& running, const Tap& tap, Decoder decoder) {
    add_steps(running, tap, decoder, trace, lengths);
    auto values = Samples<float>::zeros(is_last ? 1 : 0, 1, tap.size);
    if (is_last) running.read(values.values);
    return values;
  };
  const auto voted = [&](const Samples<float>& values) {
    return readout.classes_ ? vote(values, *readout.classes_) : values;
  };
  Outputs outputs{voted(advance(output_, *readout.output_, readout.decoder_))};
  outputs.classes = predict(outputs.values);
  if (const auto& shown = readout.shown_) {
    outputs.values = readout.shown_decoder_ == Decoder::none
                         ? decode(*shown, Decoder::none, trace, lengths)
                         : advance(shown_, *shown, readout.shown_decoder_);
  } else if (readout.is_raster()) {
    outputs.values = voted(decode(*readout.output_, Decoder::none, trace, lengths));
  }
  return outputs;
}

template Outputs RunningReadout::read(const Trace&, Lengths, bool);
template Outputs RunningReadout::read(const FloatTrace&, Lengths, bool);
template Samples<float> Readout::signal(const Trace&, Lengths) const;
template Samples<float> Readout::signal(const FloatTrace&, Lengths) const;
template Outputs Readout::read(const Trace&, Lengths) const;
template Outputs Readout::read(const FloatTrace&, Lengths) const;

}  // namespace lifc
