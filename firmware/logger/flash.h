// A Winbond W25Q serial flash chip, selected by D10. Any call wakes it.
#pragma once
#include <stdint.h>

namespace flash {

const uint16_t SECTOR = 4096;

struct Chip {
  uint8_t sizeBits;  // it holds 2^sizeBits bytes; zero when no chip answers
  uint8_t serial[8];
};

void begin();
void sleep();
Chip identify();
void read(uint32_t address, void *bytes, uint8_t size);

// Turns ones to zeros within one 256-byte page. Only reading back tells whether it worked.
void program(uint32_t address, const void *bytes, uint8_t size);
void eraseSector(uint32_t address);

}  // namespace flash
