#pragma once

// The parts of the firmware that lifc links: all of it but the boards.

#include "backends/spinnaker2/format/format.h"

extern "C" {
#include "backends/spinnaker2/firmware/frame.h"
#include "backends/spinnaker2/firmware/machine.h"
#include "backends/spinnaker2/firmware/server.h"
#include "backends/spinnaker2/firmware/validate.h"
}
