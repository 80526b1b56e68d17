#include "settings.h"

#include <avr/eeprom.h>
#include <stddef.h>
#include <string.h>

#include "crc.h"

namespace settings {
namespace {

uint16_t checksum(const Settings &copy) { return crc16(&copy, offsetof(Settings, crc)); }

// Generations alternate between two copies.
void *address(uint8_t generation) { return reinterpret_cast<void *>(generation % 2 * 128); }

bool fetch(uint8_t generation, Settings &copy) {
  eeprom_read_block(&copy, address(generation), sizeof copy);
  return copy.crc == checksum(copy);
}

}  // namespace

Settings current;

void load() {
  Settings other;
  bool even = fetch(0, current), odd = fetch(1, other);
  if (odd && (!even || uint8_t(other.generation - current.generation) == 1)) current = other;
  if (!even && !odd) {
    current = Settings();
    current.intervalS = 600;
  }
}

void save() {
  Settings stored;
  if (fetch(current.generation, stored) && !memcmp(&stored, &current, sizeof stored)) return;
  current.generation++;
  current.crc = checksum(current);
  eeprom_update_block(&current, address(current.generation), sizeof current);
}

}  // namespace settings
