// When to sample, and what goes into the log.
#pragma once
#include "rtc.h"

namespace sampler {

// Logs every probe if a sample is due. Returns how many milliseconds may pass before the next call.
uint32_t sampleIfDue();

// Sets the clock and logs the step.
bool setClock(uint32_t seconds);

// The first record whose time is off by just as much as the clock, in this state, is now.
uint32_t steadySince(rtc::State clock);

}  // namespace sampler
