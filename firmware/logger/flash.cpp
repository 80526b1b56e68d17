#include "flash.h"

#include <Arduino.h>
#include <SPI.h>

namespace flash {
namespace {

const uint8_t SELECT = _BV(PB2);
const uint8_t PROGRAM = 0x02, READ = 0x03, READ_STATUS = 0x05, WRITE_ENABLE = 0x06, ERASE_SECTOR = 0x20;
const uint8_t UNIQUE_ID = 0x4B, JEDEC_ID = 0x9F, WAKE = 0xAB, POWER_DOWN = 0xB9;
const uint8_t BUSY = 0x01;
const uint16_t LONGEST_ERASE_MS = 500;  // the datasheet allows 400

bool awake;

void select(uint8_t command) {
  PORTB &= ~SELECT;
  SPI.transfer(command);
}

void deselect() { PORTB |= SELECT; }

void waitUntilIdle() {
  uint32_t began = millis();
  select(READ_STATUS);
  // An empty socket reads 0xFF, which no working chip reports here.
  for (uint8_t status = SPI.transfer(0); status & BUSY && status != 0xFF; status = SPI.transfer(0)) {
    if (millis() - began > LONGEST_ERASE_MS) break;
    delayMicroseconds(50);
  }
  deselect();
}

void start(uint8_t command) {
  if (!awake) {
    select(WAKE);
    deselect();
    delayMicroseconds(50);
    waitUntilIdle();  // a reset of the board does not stop an erase
    awake = true;
  }
  select(command);
}

void start(uint8_t command, uint32_t address) {
  start(command);
  SPI.transfer(address >> 16);
  SPI.transfer(address >> 8);
  SPI.transfer(address);
}

void enableWriting() {
  start(WRITE_ENABLE);
  deselect();
}

}  // namespace

void begin() {
  digitalWrite(SCK, LOW);  // the board's LED is on this pin
  SPI.begin();
  SPI.beginTransaction(SPISettings(4000000, MSBFIRST, SPI_MODE0));
}

void sleep() {
  if (!awake) return;
  select(POWER_DOWN);
  deselect();
  awake = false;
}

Chip identify() {
  Chip chip = {};
  uint8_t id[3] = {};  // maker, type, size
  start(JEDEC_ID);
  SPI.transfer(id, sizeof id);
  deselect();
  if (id[0] == 0 || id[0] == 0xFF || id[2] < 16 || id[2] > 32) return chip;
  chip.sizeBits = min(id[2], 24);  // three address bytes reach 16 MB
  start(UNIQUE_ID, 0);
  SPI.transfer(0);
  SPI.transfer(chip.serial, sizeof chip.serial);
  deselect();
  return chip;
}

void read(uint32_t address, void *bytes, uint8_t size) {
  start(READ, address);
  SPI.transfer(bytes, size);
  deselect();
}

void program(uint32_t address, const void *bytes, uint8_t size) {
  enableWriting();
  start(PROGRAM, address);
  for (uint8_t i = 0; i < size; i++) SPI.transfer(static_cast<const uint8_t *>(bytes)[i]);
  deselect();
  waitUntilIdle();
}

void eraseSector(uint32_t address) {
  enableWriting();
  start(ERASE_SECTOR, address);
  deselect();
  waitUntilIdle();
}

}  // namespace flash
