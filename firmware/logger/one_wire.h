// The 1-Wire bus on D6, powered from D7.
#pragma once
#include <stdint.h>

namespace one_wire {

struct Rom {
  uint8_t bytes[8];  // in bus order: family code first, CRC last
};

enum Presence : uint8_t { PRESENT, ABSENT, SHORTED };

void powerOn();
void powerOff();
Presence reset();
void write(uint8_t byte);
uint8_t read();

// Whether the last of `size` bytes is the CRC-8 of the others.
bool intact(const uint8_t *bytes, uint8_t size);

// Fills `found` with the ROM codes of up to `most` devices of a family, and returns how many.
uint8_t search(uint8_t family, Rom *found, uint8_t most);

}  // namespace one_wire
