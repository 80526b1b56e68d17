#include "ring.h"

#include <avr/wdt.h>
#include <stddef.h>
#include <string.h>

#include "crc.h"
#include "flash.h"
#include "settings.h"

namespace ring {
namespace {

const uint8_t PER_SECTOR = flash::SECTOR / sizeof(Record);

Log log = {MISSING, 0, 0, 0, 0};
flash::Chip scanned;
uint32_t cursor;  // the next sequence number to try: past `log.next` where writes were torn

uint32_t slotOf(uint32_t sequence) { return sequence & (log.capacity - 1); }

uint32_t address(uint32_t sequence) { return slotOf(sequence) * sizeof(Record); }

uint16_t checksum(const Record &record) { return crc16(&record, offsetof(Record, crc)); }

bool fetch(uint32_t slot, Record &record) {
  flash::read(address(slot), &record, sizeof record);
  return slotOf(record.sequence) == slotOf(slot) && record.format && record.crc == checksum(record);
}

bool holds(uint32_t sequence, const Record &expected) {
  Record stored;
  flash::read(address(sequence), &stored, sizeof stored);
  return !memcmp(&stored, &expected, sizeof stored);
}

bool blank(uint32_t sequence) {
  Record erased;
  memset(&erased, 0xFF, sizeof erased);
  return holds(sequence, erased);
}

// The sector under the cursor is given up whole, since it is erased before its first record is written.
void moveCursor(uint32_t sequence) {
  cursor = sequence;
  uint32_t end = (cursor / PER_SECTOR + 1) * PER_SECTOR;
  log.first = end > log.capacity ? end - log.capacity : 0;
}

void noteIfNewest(uint32_t slot) {
  Record record;
  wdt_reset();
  if (!fetch(slot, record) || record.sequence < log.next) return;
  log.next = record.sequence + 1;
  log.id = record.log;
  log.state = record.format > FORMAT ? NEWER_FORMAT : READY;
}

// Finds the newest sector by its first record, then looks two sectors past the newest record so far,
// so that damaged records do not hide the ones after them.
void scan(const flash::Chip &chip) {
  scanned = chip;
  log = {chip.sizeBits ? READY : MISSING, 0, (1UL << chip.sizeBits) / sizeof(Record), 0, 0};
  if (log.state == MISSING) return;
  for (uint32_t slot = 0; slot < log.capacity; slot += PER_SECTOR) noteIfNewest(slot);
  for (uint32_t slot = log.next; slot < log.next + 2 * PER_SECTOR; slot++) noteIfNewest(slot);
  moveCursor(log.next);
}

// FNV-1a over what tells this log from any other, on this chip or another.
uint32_t newLogId(uint32_t time) {
  struct {
    flash::Chip chip;
    uint32_t time;
    uint8_t count;
  } seed = {scanned, time, ++settings::current.logsStarted};
  uint32_t hash = 2166136261UL;
  for (uint8_t i = 0; i < sizeof seed; i++) hash = (hash ^ reinterpret_cast<uint8_t *>(&seed)[i]) * 16777619UL;
  return hash ? hash : 1;
}

// The body goes in first and is read back; only then does the format byte make it a record.
bool write(Record &record) {
  record.format = FORMAT;
  record.crc = checksum(record);
  Record body = record;
  body.format = 0xFF;
  flash::program(address(record.sequence), &body, sizeof body);
  if (!holds(record.sequence, body)) return false;
  flash::program(address(record.sequence), &record.format, 1);
  return holds(record.sequence, record);
}

}  // namespace

const Log &open() {
  // Asking again after a scan catches a loose chip, which would otherwise pass for a blank one.
  for (uint8_t scans = 0; scans < 3; scans++) {
    flash::Chip chip = flash::identify();
    if (!memcmp(&chip, &scanned, sizeof chip)) return log;
    scan(chip);
  }
  scan(flash::Chip());
  return log;
}

bool read(uint32_t sequence, Record &record) {
  if (sequence < log.first || sequence >= log.next) return false;
  return (fetch(sequence, record) || fetch(sequence, record)) && record.sequence == sequence &&
         record.log == log.id && record.format == FORMAT;
}

bool append(Record record) {
  if (open().state == MISSING || log.state == NEWER_FORMAT) return false;
  if (!log.id) log.id = newLogId(record.time);
  if (!settings::current.logger) settings::current.logger = log.id;
  settings::save();
  record.log = log.id;
  for (uint8_t attempt = 0; attempt < 3; attempt++) {
    wdt_reset();
    while (cursor % PER_SECTOR && !blank(cursor)) moveCursor(cursor + 1);
    if (cursor % PER_SECTOR == 0) flash::eraseSector(address(cursor));
    record.sequence = cursor;
    if (write(record)) {
      moveCursor(log.next = cursor + 1);
      log.state = READY;
      return true;
    }
    if (!blank(cursor)) moveCursor(cursor + 1);
  }
  log.state = FAILING;
  return false;
}

}  // namespace ring
