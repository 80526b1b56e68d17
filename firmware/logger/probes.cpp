#include "probes.h"

#include <string.h>

#include "power.h"
#include "settings.h"

namespace probes {
namespace {

using one_wire::Rom;

const uint8_t FAMILY = 0x28;
const uint8_t SKIP_ROM = 0xCC, MATCH_ROM = 0x55, CONVERT = 0x44, WRITE_SCRATCHPAD = 0x4E, READ_SCRATCHPAD = 0xBE;
const uint8_t TWELVE_BITS = 0x7F;
const uint16_t CONVERSION_MS = 1024;  // 750 at most, timed by a watchdog that may run fast
const uint8_t MISSES_BEFORE_FORGETTING = 144;

// Written to the alarm registers before each conversion. A probe that restarts loses them, which exposes
// the clones that power up at a believable 25 degrees.
const uint8_t MARK_HIGH = 0x7A, MARK_LOW = 0xC5;

uint8_t misses[MOST];

void forget(uint8_t index) {
  settings::Settings &kept = settings::current;
  uint8_t last = --kept.probeCount;
  kept.probes[index] = kept.probes[last];
  misses[index] = misses[last];
}

void remember(const Rom &rom) {
  settings::Settings &kept = settings::current;
  uint8_t longestMissing = 0;
  for (uint8_t i = 0; i < kept.probeCount; i++) {
    if (!memcmp(&kept.probes[i], &rom, sizeof rom)) return;
    if (misses[i] > misses[longestMissing]) longestMissing = i;
  }
  if (kept.probeCount == MOST) forget(longestMissing);
  misses[kept.probeCount] = 0;
  kept.probes[kept.probeCount++] = rom;
}

void takeRoll() {
  for (uint8_t i = settings::current.probeCount; i--;) {
    if (misses[i] >= MISSES_BEFORE_FORGETTING) forget(i);
  }
  Rom found[MOST];
  for (uint8_t i = 0, count = one_wire::search(FAMILY, found, MOST); i < count; i++) remember(found[i]);
}

void convert() {
  if (one_wire::reset() != one_wire::PRESENT) return;
  const uint8_t prepare[] = {SKIP_ROM, WRITE_SCRATCHPAD, MARK_HIGH, MARK_LOW, TWELVE_BITS};
  for (uint8_t byte : prepare) one_wire::write(byte);
  one_wire::reset();
  one_wire::write(SKIP_ROM);
  one_wire::write(CONVERT);
  power::sleep(CONVERSION_MS);
}

Fault readScratchpad(const Rom &rom, int16_t &sixteenths) {
  one_wire::Presence presence = one_wire::reset();
  if (presence != one_wire::PRESENT) return presence == one_wire::SHORTED ? BUS_SHORTED : NO_PROBE;
  one_wire::write(MATCH_ROM);
  for (uint8_t byte : rom.bytes) one_wire::write(byte);
  one_wire::write(READ_SCRATCHPAD);
  uint8_t pad[9], anyBit = 0, everyBit = 0xFF;
  for (uint8_t &byte : pad) {
    byte = one_wire::read();
    anyBit |= byte;
    everyBit &= byte;
  }
  if (everyBit == 0xFF) return NO_PROBE;
  if (!anyBit) return ALL_ZEROS;  // passes the CRC, and would read as a believable 0 degrees
  if (!one_wire::intact(pad, sizeof pad)) return BAD_CRC;
  int16_t raw = pad[1] << 8 | pad[0];
  if (raw == 85 * 16 || pad[2] != MARK_HIGH || pad[3] != MARK_LOW) return POWER_ON;
  if (raw < -55 * 16 || raw > 125 * 16) return FAILED_CONVERSION;  // 127.94 on a weak supply
  sixteenths = raw;
  return NONE;
}

Reading read(const Rom &rom) {
  Reading reading = {rom, BAD_CRC, 0};
  for (uint8_t attempt = 0; attempt < 3 && reading.fault != NONE; attempt++) {
    reading.fault = readScratchpad(rom, reading.sixteenths);
  }
  return reading;
}

}  // namespace

uint8_t measure(Reading (&readings)[MOST]) {
  // Power is cut between samples, which also frees a bus that has latched up.
  one_wire::powerOn();
  power::sleep(16);
  takeRoll();
  convert();
  uint8_t count = settings::current.probeCount;
  for (uint8_t i = 0; i < count; i++) {
    readings[i] = read(settings::current.probes[i]);
    misses[i] = readings[i].fault == NO_PROBE ? misses[i] + 1 : 0;
  }
  if (!count) readings[count++] = {Rom(), one_wire::reset() == one_wire::SHORTED ? BUS_SHORTED : NO_PROBE, 0};
  one_wire::powerOff();
  settings::save();
  return count;
}

}  // namespace probes
