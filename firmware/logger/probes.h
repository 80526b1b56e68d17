// DS18B20 probes: finding them, and telling a temperature from a fault.
#pragma once
#include "one_wire.h"

namespace probes {

const uint8_t MOST = 8;

// These numbers are stored in records: add to them, never renumber.
enum Fault : uint8_t { NONE, NO_PROBE, BAD_CRC, ALL_ZEROS, POWER_ON, FAILED_CONVERSION, BUS_SHORTED };

struct Reading {
  one_wire::Rom rom;  // all zeros when the bus has no probe that the logger knows
  Fault fault;
  int16_t sixteenths;  // of a degree Celsius; zero with a fault
};

// Reads every probe on the bus and each one that has lately gone missing. Returns how many, at least one.
uint8_t measure(Reading (&readings)[MOST]);

}  // namespace probes
