#include "model.h"

#include "backends/c/sources/network.h"

extern const struct LifcSender lifc_senders[2];
extern const struct LifcModel lifc_model;
