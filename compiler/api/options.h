#pragma once

#include "compiler/api/request.h"
#include "runtime/base/limits.h"

// Every option, with its type. The commands list those that they take.

namespace lifc::api::opt {

// Reading a NIR model
constexpr Text from{"from", "LIBRARY",
                    "take the defaults of snntorch, norse, sinabs, spikingjelly, rockpool, spyx, "
                    "hxtorch or lava-dl"};
constexpr Number dt{"dt", "TIME", "the time step, in the file's unit"};
constexpr Text reset{"reset", "RULE",
                     "subtract, subtract-delayed, subtract-no-delay, zero, zero-delayed or none"};
constexpr Text fire{"fire", "gt|ge", "fire above the threshold (the default), or at it too"};
constexpr Number u0{"u0", "VALUE", "the initial potential (default 0)"};
constexpr Text floor{"floor", "VALUE",
                     "the least potential of neurons that fire, or none (the default)"};
constexpr Count max_spikes{
    "max-spikes", "N", "the most spikes that a neuron sends in a step", {1, limits::neurons}};
constexpr Count steps{
    "steps", "T", "time steps per sample; a sequence gives its own", {1, limits::steps}};

// Reading the output
constexpr Text output_node{"output-node", "NAME",
                           "which Output node to read, if there are several"};
constexpr Text decode{"decode", "DECODER",
                      "count, rate, first-spike, potential, max or none (the raster)"};
constexpr Count classes{"classes", "N",
                        "the outputs vote in N groups of neighbours, as in a population code"};
constexpr Text record{"record", "NODE",
                      "write this node's spikes, or with a decoder of potentials its potentials"};
constexpr List time_weights{
    "time-weights", "LIST",
    "a, one per step; or mean, last, or leak:BETA for a leaky readout's mean potential"};
constexpr List first_spike_values{
    "first-spike-values", "LIST",
    "in place of the sum: the value of a first spike in each step, then of silence"};
constexpr List readout_weights{"readout-weights", "FILE",
                               "V, with a row per output (default: the identity)"};
constexpr List readout_bias{"readout-bias", "LIST", "c, one per output (default 0)"};

// Reading data
constexpr Data input{
    "input", "DATA",
    "the samples: npy, npz, IDX, CSV, HDF5, or events; NAME=FILE for each of several inputs",
    per_input};
constexpr Data calibrate{
    "calibrate", "DATA",
    "typical input, from which scales are chosen; NAME=FILE for each of several inputs", per_input};
constexpr Data labels{"labels", "FILE", "the samples' classes, to measure accuracy"};
constexpr Text labels_array{"labels-array", "NAME", "which array or column holds the labels"};
constexpr Data truth{"truth", "FILE", "real-valued targets of the output's shape, to measure R²"};
constexpr Text truth_array{"truth-array", "NAME", "which array or columns hold those"};
constexpr Text input_scale{
    "input-scale", "X", "multiply the data by a decimal or a fraction, such as 1/255", per_input};
constexpr Text input_array{"input-array", "NAME", "which array to read, in a file with several",
                           per_input};
constexpr Text bin{"bin", "SECONDS|fit",
                   "count events in windows this wide, or divide each recording into the steps"};
constexpr Text bin_origin{"bin-origin", "zero|first",
                          "start the windows at time 0 (the default), or at the first event"};
constexpr Text events{"events", "count|binary",
                      "several events in a window add up (the default), or count once"};
constexpr Text encode{"encode", "CODE", "for static samples: direct (the default), rate or latency",
                      per_input};
constexpr Count seed{
    "seed", "N", "the seed of rate encoding and of training (default 0)", {0, unlimited}};
constexpr Count limit{"limit", "N", "read only the first N samples"};
constexpr Flag allow_loss{"allow-loss", "",
                          "go on with a silent or ruined program, or data that does not fit it"};
constexpr Count threads{
    "threads", "N", "threads to use (default: all); results are the same", {1, 4096}};

// What is written
constexpr Text output{"output", "OUT.npy", "write the outputs, as float32"};
constexpr Text output_directory{"output", "DIR", "the directory to write"};
constexpr Text output_page{"output", "REPORT.html", "the file to write"};
constexpr Text output_model{"output", "MODEL.nir", "the file to write"};
constexpr Text plot{"plot", "OUT.svg", "draw the result"};

// Compiling
constexpr Text target{"target", "NAME", "the chip; 'lifc devices' lists them"};
constexpr Text weight_bits{
    "weight-bits", "N[,NODE=N]",
    "bits per weight, and for single nodes (default: 8, or more if the output needs them)",
    per_input};
constexpr Count input_bits{
    "input-bits", "N", "bits of the input's magnitude (default: likewise)", {1, 15}};
constexpr Span input_range{"input-range", "LOW:HIGH",
                           "the input's range (default: from the calibration data, or 0:1)",
                           per_input};
constexpr Count decay_bits{
    "decay-bits", "N", "round decays to N bits, as narrower hardware would", {0, unlimited}};
constexpr Count decay_groups{
    "decay-groups",
    "N",
    "the most populations that per-neuron decays become, where a chip shares them",
    {1, 256}};
constexpr Flag plain_rounding{"plain-rounding", "",
                              "round each weight and decay to nearest, for comparison"};
constexpr Flag continuous{
    "continuous", "", "make a program without an end; the steps are then a window of calibration"};
constexpr Flag no_overflow{"no-overflow", "",
                           "pick scales that are proven safe for any input in range"};
constexpr Count max_chips{"max-chips", "N",
                          "refuse a network that needs more chips (default: no limit)"};
constexpr Count neurons_per_core{"neurons-per-core", "N",
                                 "put fewer neurons on a core than it could hold"};
constexpr Number tick{"tick", "SECONDS",
                      "the period of a chip's timer (default: 1 ms, or what a step needs)"};

constexpr Flag verbose{"verbose", "", "show every figure and note"};

// Training
constexpr Count epochs{"epochs", "N", "passes over the data (default 12)"};
constexpr Count batch_size{"batch-size", "N",
                           "samples in one update (default: by the data and the network)"};
constexpr Number learning_rate{"learning-rate", "SHARE",
                               "an update, as a share of a typical weight (default 0.02)"};
constexpr Number sparsity{"sparsity", "SHARE",
                          "the share of each layer's weights to prune (default 0)"};
constexpr Number validation{
    "validation", "SHARE",
    "the share of samples that is held out to choose the epoch (default 0.1)"};

// Exporting
constexpr Text format{"format", "c|netx|npz", "what to write"};
constexpr Text name{"name", "PREFIX",
                    "what the files and the names in the code start with (default: model)"};
constexpr Text output_folder{"output", "PATH", "the folder of C, or the file, to write"};

// Running and checking
constexpr Text engine{"engine", "NAME", "fast (the default) or reference; they are equal"};
constexpr Text device{"device", "NAME", "run the emitted code there; see 'lifc devices'"};
constexpr Count device_samples{"device-samples", "N",
                               "how many samples to compare with the reference (default 8)"};
constexpr Number device_timeout{"device-timeout", "SECONDS",
                                "how long the device may go without progress"};
constexpr Number max_drop{"max-drop", "POINTS",
                          "fail if accuracy or R² falls by more; needs labels or targets"};
constexpr Flag explain{"explain", "", "show where the loss comes from, by layer and by cause"};
constexpr Count sample{"sample",
                       "K",
                       "explain this sample (from 0) rather than the first that changes",
                       {0, unlimited}};
constexpr Text radius{"radius", "R",
                      "how far each value may move, in the model's units: 0.01 or 1/255"};
constexpr Text install{"install", "NAME",
                       "set up what that device needs, after saying what it will do"};
constexpr Text check{"check", "NAME",
                     "run small programs there that test what lifc assumes of the hardware"};

// Theory. Text is read as an exact decimal or fraction
constexpr Count inputs{"inputs", "D", "the input's dimension", {1, limits::neurons}};
constexpr Count width{"width", "N", "neurons in a layer", {1, limits::neurons}};
constexpr Items widths{"widths", "N0,N1,...", "the input's dimension, then each layer's width"};
constexpr Flag matrices{"matrices", "", "also show the bound matrices and their decomposition"};
constexpr Text beta{"beta", "B", "the share of the potential that a step keeps, from 0 to 1"};
constexpr Text theta{"theta", "TH", "the threshold (default 1)"};
constexpr Text exact_u0{"u0", "U", "the initial potential (default 0)"};
constexpr Text drive{"drive", "Z",
                     "list the shifts at this drive (the plot's default: 0.7 thresholds)"};
constexpr Items samples{"samples", "I,J,K",
                        "the samples at (0, 0), (1, 0) and (0, 1) (default 0,1,2)"};
constexpr Items box{"box", "X0,X1,Y0,Y1", "count within this box only (default: the whole plane)"};
constexpr Count max_lines{
    "max-lines", "N", "refuse to count past N lines (default 1000)", {1, 10'000}};
constexpr Count grid{
    "grid", "N", "sample where fixed point differs at N by N points (default 128)", {1, 1024}};
constexpr Count layers{"layers", "L", "how many layers (default 1)"};
constexpr Number epsilon{"epsilon", "E", "the largest error allowed"};
constexpr Number lipschitz{
    "lipschitz", "L",
    "its constant in the maximum norm (default: that of the interpolated values)"};
constexpr List faces{"faces", "FILE", "a row a1, ..., an, b for each face a . x <= b"};
constexpr List values{"values", "LIST",
                      "1,2,3 or a file with an axis per input; or one per polyhedron"};
constexpr Span domain{"domain", "LOW:HIGH", "the interval on each axis (default 0:1)"};

}  // namespace lifc::api::opt
