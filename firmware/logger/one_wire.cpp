#include "one_wire.h"

#include <Arduino.h>
#include <util/atomic.h>
#include <util/crc16.h>
#include <util/delay.h>

namespace one_wire {
namespace {

const uint8_t DATA = _BV(PD6), POWER = _BV(PD7);
const uint8_t SEARCH_ROM = 0xF0;

// One time slot. Writing a one and reading are the same slot: the line is low for 3 us and sampled at 13.
bool slot(bool bit) {
  bool level = false;
  ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
    DDRD |= DATA;
    if (bit) {
      _delay_us(3);
      DDRD &= ~DATA;
      _delay_us(9);
      level = PIND & DATA;
    } else {
      _delay_us(62);
      DDRD &= ~DATA;
    }
  }
  if (bit) _delay_us(50);
  _delay_us(5);  // a long cable needs time to rise
  return level;
}

// Walks the tree of ROM codes once: along `rom` before bit `fork`, up at `fork`, down at any later choice.
// Returns the last bit at which the upper branch is still to be walked: -1 for none, -2 if nobody answers.
int8_t walk(Rom &rom, int8_t fork) {
  if (reset() != PRESENT) return -2;
  write(SEARCH_ROM);
  int8_t open = -1;
  for (int8_t i = 0; i < 64; i++) {
    bool bit = slot(true), complement = slot(true);
    if (bit && complement) return -2;
    if (!bit && !complement) {
      bit = i < fork ? bitRead(rom.bytes[i / 8], i % 8) : i == fork;
      if (!bit) open = i;
    }
    bitWrite(rom.bytes[i / 8], i % 8, bit);
    slot(bit);
  }
  return open;
}

}  // namespace

void powerOn() {
  PORTD = (PORTD & ~DATA) | POWER;
  DDRD |= POWER;
}

void powerOff() {
  PORTD &= ~(DATA | POWER);
  DDRD = (DDRD & ~DATA) | POWER;
}

Presence reset() {
  if (!(PIND & DATA)) return SHORTED;
  bool answered = false;
  DDRD |= DATA;
  _delay_us(490);
  ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
    DDRD &= ~DATA;
    _delay_us(68);
    answered = !(PIND & DATA);
  }
  _delay_us(420);
  return answered ? PRESENT : ABSENT;
}

void write(uint8_t byte) {
  for (uint8_t i = 0; i < 8; i++, byte >>= 1) slot(byte & 1);
}

uint8_t read() {
  uint8_t byte = 0;
  for (uint8_t i = 0; i < 8; i++) byte = byte >> 1 | slot(true) << 7;
  return byte;
}

bool intact(const uint8_t *bytes, uint8_t size) {
  uint8_t crc = 0;
  while (size--) crc = _crc_ibutton_update(crc, *bytes++);
  return crc == 0;
}

uint8_t search(uint8_t family, Rom *found, uint8_t most) {
  Rom rom = {};
  uint8_t count = 0;
  int8_t fork = -1;
  for (uint8_t walks = 0; walks < 2 * most && count < most; walks++) {  // bounded, since noise can invent branches
    fork = walk(rom, fork);
    if (fork > -2 && rom.bytes[0] == family && intact(rom.bytes, sizeof rom)) found[count++] = rom;
    if (fork < 0) break;
  }
  return count;
}

}  // namespace one_wire
