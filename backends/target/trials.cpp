#include "backends/target/trials.h"

#include <cmath>
#include <utility>

#include "runtime/base/random.h"

namespace lifc {
namespace {

int draw(Random& random, int least, int most) {
  return static_cast<int>(std::floor(random.real(least, most + 1)));
}

}  // namespace

std::vector<std::string> relied_on(const std::vector<Assumption>& assumptions,
                                   const Program& program) {
  std::vector<std::string> texts;
  for (const Assumption& assumption : assumptions) {
    if (assumption.concerns(program)) texts.push_back(assumption.text);
  }
  return texts;
}

std::vector<std::int16_t> trial_weights(std::size_t count, int largest, int step) {
  Random random(count);
  std::vector<std::int16_t> weights(count);
  // Mostly positive, so that neurons fire.
  for (std::int16_t& weight : weights)
    weight = static_cast<std::int16_t>(step * draw(random, -largest / step / 2, largest / step));
  return weights;
}

Trial finish_trial(Program program) {
  const Population& last = program.populations.back();
  program.taps = {whole_tap(last.name, program.populations.size() - 1, last.size, true)};
  program.outputs = {Output{}};
  auto input = Samples<std::int32_t>::zeros(2, program.most_steps(), program.input_size());
  Random random(0);
  for (std::int32_t& level : input.values)
    level = draw(random, program.inputs[0].min, program.inputs[0].max);
  return {std::move(program), std::move(input)};
}

}  // namespace lifc
