// What the board remembers in its own EEPROM.
#pragma once
#include "probes.h"
#include "rtc.h"

namespace settings {

// The record from which the clock has run without a break, and so with one and the same error.
struct Steady {
  uint32_t log, since;
  rtc::State clock;
};

struct Settings {
  uint8_t generation;
  uint32_t logger;      // the board's id: that of the first log that it wrote to
  uint8_t logsStarted;  // makes a new log's id differ even on the same chip under an unset clock
  uint32_t intervalS;
  uint32_t clockSetAt;  // zero until this board has set its clock
  Steady steady;
  uint8_t probeCount;
  one_wire::Rom probes[probes::MOST];
  uint16_t crc;
};

extern Settings current;

void load();

// Writes `current` if it has changed. A power cut leaves the old settings or the new ones.
void save();

}  // namespace settings
