#include "backends/spinnaker2/device/driver.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "backends/spinnaker2/format/format.h"
#include "runtime/base/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/option.h"

namespace lifc::spinnaker2 {
namespace {

constexpr std::size_t hello_words = 3;
constexpr const char* flash_again =
    "build the firmware of this compiled directory, and flash it if the device is a board";

/// The firmware's greeting, or a step in which every neuron sends and everything is watched.
std::size_t longest_reply_words(const TablesFile& tables) {
  std::size_t words = lifc_header_words + hello_words;
  for (std::uint32_t c = 0; c < tables.network().cores; ++c)
    words += 1 + 4 * tables.core(c).layer.neurons;
  return words;
}

std::uint32_t watch_bits(const PopulationTrace<std::int32_t>& trace) {
  return (trace.messages.count > 0 ? lifc_watch_messages : 0) |
         (trace.voltages.count > 0 ? lifc_watch_voltages : 0) |
         (trace.currents.count > 0 ? lifc_watch_currents : 0);
}

void append_events(std::span<const std::int32_t> values, std::vector<std::uint32_t>& words) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] != 0) words.insert(words.end(), {word(i), static_cast<std::uint32_t>(values[i])});
  }
}

}  // namespace

Driver::Driver(DeviceRequest request, TablesFile tables, std::unique_ptr<Connection> connection)
    : request_(std::move(request)),
      tables_(std::move(tables)),
      connection_(std::move(connection)),
      // So that a late reply to an earlier conversation matches no request of this one.
      sequence_(word(std::chrono::steady_clock::now().time_since_epoch().count())),
      max_reply_words_(longest_reply_words(tables_)) {
  greet();
  load();
}

Words Driver::call(LifcCommand command, Words arguments) {
  throw_if_interrupted();
  message_ = {++sequence_, command};
  message_.insert(message_.end(), arguments.begin(), arguments.end());
  const Words reply = connection_->exchange(message_, max_reply_words_);
  if (reply[1] == lifc_status_out_of_sequence) {
    throw DeviceError(fmt::format("{} restarted during the run", connection_->name()),
                      "check its power and that nothing else uses it, then run again");
  }
  if (reply[1] != lifc_status_done) {
    throw DeviceError(fmt::format("{} refused {}", connection_->name(),
                                  reply[1] == lifc_status_bad_tables ? "the tables" : "a request"),
                      flash_again);
  }
  return reply.subspan(lifc_header_words);
}

Words Driver::call(LifcCommand command, std::initializer_list<std::uint32_t> arguments) {
  return call(command, Words(arguments.begin(), arguments.size()));
}

void Driver::refuse_reply() const {
  throw DeviceError(
      fmt::format("{} sent a reply that does not fit the request", connection_->name()),
      flash_again);
}

Words Driver::take(Words& results, std::size_t count) const {
  if (count > results.size()) refuse_reply();
  const Words taken = results.first(count);
  results = results.subspan(count);
  return taken;
}

void Driver::greet() {
  Words results = call(lifc_command_hello);
  const Words hello = take(results, hello_words);
  if (hello[0] != lifc_protocol_version || hello[1] != lifc_tables_version) {
    throw DeviceError(
        fmt::format("{} has firmware for protocol {} and tables {}; this lifc needs {} and {}",
                    connection_->name(), hello[0], hello[1], int{lifc_protocol_version},
                    int{lifc_tables_version}),
        flash_again);
  }
  if (tables_.memory_bytes() > hello[2]) {
    throw Error(fmt::format("the network needs {} bytes of memory for tables and state; {} has {}",
                            tables_.memory_bytes(), connection_->name(), hello[2]),
                fmt::format("compile with fewer {}, or use {} host", option("weight-bits"),
                            option("device")));
  }
}

void Driver::load() {
  const Words words = tables_.words();
  constexpr std::size_t piece = lifc_max_argument_words - 1;
  for (std::size_t first = 0; first < words.size(); first += piece) {
    const Words part = words.subspan(first, std::min(piece, words.size() - first));
    std::vector<std::uint32_t> arguments(1 + part.size(), word(first));
    std::ranges::copy(part, arguments.begin() + 1);
    call(lifc_command_load, arguments);
  }
  call(lifc_command_start, {tables_.network().table_bytes});
}

void Driver::watch(const Trace& trace) {
  for (std::size_t p = 0; p < trace.size(); ++p)
    call(lifc_command_watch, {word(p), watch_bits(trace[p])});
}

Trace Driver::run(const Samples<std::int32_t>& input, const Recording& recording) {
  Trace trace = blank_trace(*request_.program, input, recording);
  watch(trace);
  const std::size_t end = input.steps + latency_steps(*request_.program);
  for (std::size_t sample = 0; sample < input.count; ++sample) {
    call(lifc_command_reset);
    const RowOf row_of = [&](std::size_t own) {
      return Row{&trace, sample, own, own >= input.steps};
    };
    for (std::size_t now = 0; now < end; ++now)
      step(now < input.steps ? input.at(sample, now) : std::span<const std::int32_t>(), now,
           row_of);
    request_.progress(sample + 1);
  }
  return trace;
}

void Driver::stream(const LevelFile& levels, const Recording& recording, std::size_t piece_steps,
                    const TraceSink& take) {
  const Program& program = *request_.program;
  const std::size_t latency = latency_steps(program);
  watch(blank_piece(program, 1, recording));
  call(lifc_command_reset);
  // The pieces that some cores have begun and others not finished.
  std::deque<Trace> open;
  std::size_t taken = 0;
  const RowOf row_of = [&](std::size_t own) {
    if (own >= levels.steps()) return Row{&open.front(), 0, 0, true};
    return Row{&open[own / piece_steps - taken], 0, own % piece_steps};
  };
  Samples<std::int32_t> input;
  for (std::size_t now = 0; now < levels.steps() + latency; ++now) {
    const bool has_input = now < levels.steps();
    if (has_input && now % piece_steps == 0) {
      input = levels.read(now, piece_steps);
      open.push_back(blank_piece(program, input.steps, recording));
    }
    step(has_input ? input.at(0, now % piece_steps) : std::span<const std::int32_t>(), now, row_of);
    if (now + 1 != std::min((taken + 1) * piece_steps, levels.steps()) + latency) continue;
    take(std::move(open.front()));
    open.pop_front();
    ++taken;
  }
}

void Driver::step(std::span<const std::int32_t> input, std::size_t now, const RowOf& row_of) {
  const Program& program = *request_.program;
  const bool repeats = tables_.network().holds_input != 0 && now > 0 && !input.empty() &&
                       std::ranges::equal(input, last_input_);
  const bool sends = !input.empty() && !repeats;
  if (sends) last_input_.assign(input.begin(), input.end());
  std::uint64_t instructions = 0;
  for (std::size_t k = 0; k < (sends ? program.inputs.size() : 1); ++k) {
    // Events have two words and are never split; the step's own flag comes before them.
    std::vector<std::uint32_t> arguments(k == 0 ? 1 : 0, word(repeats));
    if (sends)
      append_events(input.subspan(first_column(program, from_input(k)), program.inputs[k].size()),
                    arguments);
    Words left = arguments;
    const auto next = [&](std::size_t most) { return take(left, std::min(most, left.size())); };
    Words results = k > 0 ? call(lifc_command_choose_input, {word(k)})
                          : call(lifc_command_step, next(lifc_max_argument_words - 1));
    if (k == 0) {
      instructions += take(results, 1)[0];
      read_records(results, now, row_of);
    }
    while (!left.empty()) {
      results = call(lifc_command_input, next(lifc_max_argument_words));
      instructions += take(results, 1)[0];
    }
  }
  ++steps_;
  instructions_ += instructions;
  most_instructions_ = std::max(most_instructions_, instructions);
}

void Driver::read_records(Words records, std::size_t now, const RowOf& row_of) const {
  for (std::uint32_t c = 0; c < tables_.network().cores; ++c) {
    const LifcCore& core = tables_.core(c);
    if (!lifc_is_active(&core, word(std::min<std::size_t>(now, INT32_MAX)),
                        tables_.network().steps))
      continue;
    const Row row = row_of(now - core.start_step);
    std::vector<std::int32_t> surplus(row.is_surplus ? core.layer.neurons : 0);
    const auto share = [&](Samples<std::int32_t>& values) -> std::span<std::int32_t> {
      if (row.is_surplus) return surplus;
      return values.at(row.sample, row.step).subspan(core.layer.first_neuron, core.layer.neurons);
    };
    PopulationTrace<std::int32_t>& recorded = (*row.trace)[population_of(core)];
    if (recorded.messages.count > 0) {
      const auto messages = share(recorded.messages);
      const Words events = take(records, std::size_t{2} * take(records, 1)[0]);
      for (std::size_t k = 0; k < events.size(); k += 2) {
        const std::uint32_t neuron = events[k] - core.layer.first_neuron;
        if (neuron >= messages.size()) refuse_reply();
        messages[neuron] = static_cast<std::int32_t>(events[k + 1]);
      }
    }
    for (Samples<std::int32_t>* state : {&recorded.voltages, &recorded.currents}) {
      if (state->count > 0)
        std::ranges::copy(take(records, core.layer.neurons), share(*state).begin());
    }
  }
  if (!records.empty()) refuse_reply();
}

std::map<std::string, double> Driver::measurements() const {
  if (instructions_ == 0) return {};
  const double per_step = static_cast<double>(instructions_) / static_cast<double>(steps_);
  return {{"instructions_per_step", per_step},
          {"instructions_per_core_and_step", per_step / tables_.network().cores},
          {"instructions_in_the_longest_step", static_cast<double>(most_instructions_)}};
}

}  // namespace lifc::spinnaker2
