#pragma once

// What a host and the firmware say to each other, in little-endian 32-bit words:
//
//   request: sequence number, LifcCommand, arguments
//   reply:   the same number, LifcStatus, results
//
// Each request's number is one more than the last. A request that repeats the last number gets the
// same reply again and is not executed, so a host may retry anything.

#include <stdint.h>

enum {
  lifc_protocol_version = 1,
  lifc_header_words = 2,
  lifc_max_argument_words = 1024,
};

enum LifcCommand {
  /// Starts a conversation at any number. Results: the protocol's version, the tables' version, and
  /// the bytes of memory for tables and state.
  lifc_command_hello,
  /// Arguments: an offset in words, then words of the tables.
  lifc_command_load,
  /// Validates the tables. Argument: their size in bytes.
  lifc_command_start,
  /// Arguments: a population, and the LifcWatch bits that its cores report from now on.
  lifc_command_watch,
  /// Begins a sample.
  lifc_command_reset,
  /// Takes a step. Arguments: 1 if the input repeats that of the last step, otherwise 0 and its
  /// first LifcEvents, which ascend. Results: the instructions spent; then, from each core that
  /// stepped, the
  /// count and LifcEvents of its messages, its voltages and its currents, as far as it is watched.
  lifc_command_step,
  /// Arguments: further LifcEvents of the last step's input. Result: the instructions spent.
  lifc_command_input,
  /// Argument: the input that further LifcEvents belong to. Each step starts with input 0.
  lifc_command_choose_input,
};

enum LifcWatch { lifc_watch_messages = 1, lifc_watch_voltages = 2, lifc_watch_currents = 4 };

enum LifcStatus {
  lifc_status_done,
  /// The frame was damaged. This reply's number means nothing.
  lifc_status_damaged,
  /// As after a restart of the board.
  lifc_status_out_of_sequence,
  lifc_status_bad_request,
  lifc_status_bad_tables,
};
