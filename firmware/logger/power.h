// Sleep, the watchdog and the supply voltage.
#pragma once
#include <stdint.h>

namespace power {

enum Restart : uint8_t { NO_RESTART, POWER_LOST, WATCHDOG };

void begin();

// Sleeps for at least `ms`, within the watchdog oscillator's tolerance.
void sleep(uint32_t ms);

// The same, but a byte on the serial line ends it.
void sleepUntilCalled(uint32_t ms);

// Keeps the serial port listening for a few more seconds: in power-down it loses what arrives.
void stayAwake();

// Seconds since the last reset, asleep or awake. Good to a tenth or so; never a trusted timestamp.
uint32_t uptime();

uint16_t supplyMv();

// What happened since the last record. It outlasts the reset that opening the serial port causes.
Restart restart();
void restartLogged();

}  // namespace power
