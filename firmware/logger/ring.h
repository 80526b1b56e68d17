// The ring of records in flash. Record n lies in slot n modulo the capacity, and is never rewritten.
#pragma once
#include "power.h"
#include "probes.h"
#include "rtc.h"

namespace ring {

const uint8_t FORMAT = 1;
const uint8_t CLOCK_SET = 0x80;

// Format 1 must stay readable for ever. A later format keeps the size, `format`, `sequence` and `crc`.
struct Record {
  uint8_t format;  // written last: it commits the record
  uint8_t kind;    // a probes::Fault, or CLOCK_SET
  rtc::State clock;
  power::Restart restart;
  uint32_t sequence;
  uint32_t log;
  uint32_t time;
  one_wire::Rom rom;
  int32_t value;  // sixteenths of a degree; for CLOCK_SET, the time shown before, whose state is `clock`
  uint16_t supplyMv;
  uint16_t crc;
};
static_assert(sizeof(Record) == 32, "the layout in flash is fixed");

enum State : uint8_t { READY, MISSING, FAILING, NEWER_FORMAT };

struct Log {
  State state;
  uint32_t id;  // zero until the chip has a record
  uint32_t capacity;
  uint32_t first;  // the oldest sequence number that is not overwritten
  uint32_t next;   // one past the newest record
};

// The log as it is now. A chip that is new since the last call is scanned first.
const Log &open();

// False for a record that is damaged, overwritten or not yet written. Call `open` first.
bool read(uint32_t sequence, Record &record);

// Fills in the format, sequence, log and CRC, and stores the record.
bool append(Record record);

}  // namespace ring
