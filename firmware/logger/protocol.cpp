#include "protocol.h"

#include <time.h>

#include "line.h"
#include "ring.h"
#include "sampler.h"
#include "settings.h"

#define FAULTS F("ok no_probe bad_crc all_zeros power_on failed_conversion bus_shorted")
#define CLOCK_STATES F("ok clock_unset no_clock")
#define RESTARTS F("- power_lost watchdog")
#define MEMORY_STATES F("ok missing failing newer_format")

namespace protocol {
namespace {

const uint32_t BAUD = 250000;  // exact from both 8 and 16 MHz, where 115200 is 3.5 % and 2.1 % off
const uint32_t DAY_S = 86400, SHORTEST_INTERVAL_S = 60;

void refuse(const __FlashStringHelper *why) { Line().text(F("ERROR")).text(why).send(); }

void done(const __FlashStringHelper *request) { Line().text(F("OK")).text(request).send(); }

// Reads digits that end in `after`, and steps past both.
bool parseNumber(const char *&text, char after, uint32_t &value) {
  char *end;
  if (!isdigit(*text)) return false;
  value = strtoul(text, &end, 10);
  text = end + 1;
  return *end == after;
}

bool parseTime(const char *text, uint32_t &seconds) {
  uint32_t part[6];
  const uint16_t highest[] = {2099, 12, 31, 23, 59, 59};
  for (uint8_t i = 0; i < 6; i++) {
    if (!parseNumber(text, "--T::Z"[i], part[i]) || part[i] > highest[i]) return false;
  }
  if (*text || part[0] <= 2000 || !part[1] || !part[2]) return false;
  if (part[2] > month_length(part[0], part[1])) return false;
  tm date = {};
  date.tm_year = part[0] - 1900;
  date.tm_mon = part[1] - 1;
  date.tm_mday = part[2];
  date.tm_hour = part[3];
  date.tm_min = part[4];
  date.tm_sec = part[5];
  seconds = mk_gmtime(&date);
  return true;
}

void addReading(Line &line, const one_wire::Rom &rom, uint8_t fault, int16_t sixteenths) {
  line.rom(rom);
  if (fault) line.choice(FAULTS, fault);
  else line.celsius(sixteenths);
}

void identify() { Line().text(F("ID rivertemp protocol=1 firmware=1.0.0")).send(); }

void status() {
  const ring::Log &log = ring::open();
  Line line;
  line.text(F("STATUS logger=")).id(settings::current.logger ? settings::current.logger : log.id);
  line.text(F("log=")).id(log.id).text(F("memory=")).choice(MEMORY_STATES, log.state);
  line.text(F("first=")).number(log.first).text(F("next=")).number(log.next);
  line.text(F("capacity=")).number(log.capacity).text(F("interval_s=")).number(settings::current.intervalS);
  line.text(F("supply_mv=")).number(power::supplyMv());
  rtc::Time now = rtc::now();
  line.text(F("clock=")).choice(CLOCK_STATES, now.state).text(F("time=")).time(now.seconds);
  line.text(F("set=")).time(settings::current.clockSetAt);
  line.text(F("steady=")).number(sampler::steadySince(now.state)).send();
}

void readProbes() {
  probes::Reading readings[probes::MOST];
  uint8_t count = probes::measure(readings);
  for (uint8_t i = 0; i < count; i++) {
    Line line;
    addReading(line.text(F("PROBE")), readings[i].rom, readings[i].fault, readings[i].sixteenths);
    line.send();
  }
  Line().text(F("OK PROBES")).number(count).send();
}

void setClock(const char *argument) {
  uint32_t seconds;
  if (!parseTime(argument, seconds)) refuse(F("give UTC, as in CLOCK 2030-01-31T14:05:00Z"));
  else if (!sampler::setClock(seconds)) refuse(F("the clock chip does not answer"));
  else done(F("CLOCK"));
}

void setInterval(const char *argument) {
  uint32_t seconds;
  if (!parseNumber(argument, 0, seconds) || seconds < SHORTEST_INTERVAL_S || DAY_S % seconds) {
    return refuse(F("the interval must be 60 seconds or more and divide a day evenly"));
  }
  settings::current.intervalS = seconds;
  settings::save();
  done(F("INTERVAL"));
}

void sendRecord(const ring::Record &record) {
  Line line;
  line.text(record.kind == ring::CLOCK_SET ? F("C") : F("R")).number(record.sequence).time(record.time);
  if (record.kind == ring::CLOCK_SET) line.time(record.value);
  else addReading(line, record.rom, record.kind, record.value);
  line.number(record.supplyMv).choice(CLOCK_STATES, record.clock).choice(RESTARTS, record.restart).send();
}

void sendLoss(uint32_t sequence, bool overwritten) {
  Line().text(F("X")).number(sequence).text(overwritten ? F("overwritten") : F("damaged")).send();
}

void dump(const char *argument) {
  uint32_t sequence, count;
  if (!parseNumber(argument, ' ', sequence) || !parseNumber(argument, 0, count)) {
    return refuse(F("give the first record and a count, as in DUMP 0 100"));
  }
  const ring::Log &log = ring::open();
  const uint32_t id = log.id;
  Line().text(F("LOG")).id(id).send();
  for (; count && sequence < log.next && !requestIsArriving(); count--, sequence++) {
    ring::Record record;
    if (ring::read(sequence, record)) sendRecord(record);
    else if (ring::open().id == id) sendLoss(sequence, sequence < log.first);
    if (sequence % 32 == 0) sampler::sampleIfDue();
    if (log.id != id) return refuse(F("the memory chip stopped answering"));
  }
  done(F("DUMP"));
}

}  // namespace

void begin() {
  Serial.begin(BAUD);
  Serial.println();
  identify();
}

void serve() {
  char *request = receiveLine();
  if (!request) return;
  char *argument = strchrnul(strupr(request), ' ');
  if (*argument) *argument++ = 0;
  if (!strcmp_P(request, PSTR("ID"))) identify();
  else if (!strcmp_P(request, PSTR("STATUS"))) status();
  else if (!strcmp_P(request, PSTR("PROBES"))) readProbes();
  else if (!strcmp_P(request, PSTR("CLOCK"))) setClock(argument);
  else if (!strcmp_P(request, PSTR("INTERVAL"))) setInterval(argument);
  else if (!strcmp_P(request, PSTR("DUMP"))) dump(argument);
  else Line().text(F("AGAIN with one of ID STATUS PROBES CLOCK INTERVAL DUMP")).send();
}

}  // namespace protocol
