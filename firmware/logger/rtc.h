// The DS3231 clock. Times are seconds since 2000-01-01 UTC, avr-libc's epoch.
#pragma once
#include <stdint.h>

namespace rtc {

// These numbers are stored in records: add to them, never renumber.
enum State : uint8_t {
  TRUSTED,
  UNSET,     // it runs, but it has stopped since this board last set it
  NO_CLOCK,  // it does not answer or does not tick, so the time is counted on by the watchdog
};

struct Time {
  uint32_t seconds;
  State state;
};

void begin();
Time now();
bool set(uint32_t seconds);

}  // namespace rtc
