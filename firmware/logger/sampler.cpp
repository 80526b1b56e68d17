#include "sampler.h"

#include "ring.h"
#include "settings.h"

namespace sampler {
namespace {

const uint8_t LATEST_S = 20;             // a sample that a restart has delayed for longer is skipped
const uint16_t LOWEST_SUPPLY_MV = 2700;  // below it the flash chip may corrupt what it holds
const uint32_t NEVER = 0xFFFFFFFF;

uint32_t lastSampled = NEVER;

// The log remembers the last sample across a reset, so opening the serial port never repeats one.
uint32_t lastLogged() {
  ring::Record record;
  uint32_t next = ring::open().next;
  for (uint8_t back = 1; back <= probes::MOST && back <= next; back++) {
    if (ring::read(next - back, record) && record.kind != ring::CLOCK_SET) return record.time;
  }
  return NEVER;
}

// An unset clock may have no coin cell, and then stops whenever the board does.
bool steadyUntilNow(rtc::State clock) {
  const settings::Steady &steady = settings::current.steady;
  if (steady.log != ring::open().id || steady.clock != clock) return false;
  return clock == rtc::TRUSTED || power::restart() != power::POWER_LOST;
}

bool breaksTheClock(const ring::Record &record) {
  if (record.kind == ring::CLOCK_SET) return true;
  if (record.clock == rtc::NO_CLOCK) return false;
  return !steadyUntilNow(record.clock) || (record.clock == rtc::UNSET && record.time < lastLogged());
}

void store(ring::Record record) {
  bool broken = breaksTheClock(record);
  record.restart = power::restart();
  if (record.supplyMv < LOWEST_SUPPLY_MV || !ring::append(record)) return;
  if (broken) {
    const ring::Log &log = ring::open();
    settings::current.steady = {log.id, log.next - 1, record.kind == ring::CLOCK_SET ? rtc::TRUSTED : record.clock};
    settings::save();
  }
  power::restartLogged();
}

void sample(rtc::Time now) {
  probes::Reading readings[probes::MOST];
  ring::Record record = {};
  record.time = now.seconds;
  record.clock = now.state;
  record.supplyMv = power::supplyMv();
  if (record.supplyMv < LOWEST_SUPPLY_MV) return;
  for (uint8_t i = 0, count = probes::measure(readings); i < count; i++) {
    record.kind = readings[i].fault;
    record.rom = readings[i].rom;
    record.value = readings[i].sixteenths;
    store(record);
  }
}

}  // namespace

uint32_t sampleIfDue() {
  rtc::Time now = rtc::now();
  uint32_t interval = settings::current.intervalS, late = now.seconds % interval;
  if (late <= LATEST_S) {
    if (lastSampled == NEVER) lastSampled = lastLogged();
    if (lastSampled - (now.seconds - late) > LATEST_S) {  // unsigned: also true of an earlier sample
      lastSampled = now.seconds;
      sample(now);
      return 0;
    }
  }
  // The watchdog that times sleep is inexact, so sleep half of what is left and look at the clock again.
  uint32_t left = interval - late;
  return left > 1 ? (left - 1) * 500 : 250;
}

bool setClock(uint32_t seconds) {
  rtc::Time before = rtc::now();
  if (!rtc::set(seconds)) return false;
  ring::Record record = {};
  record.kind = ring::CLOCK_SET;
  record.time = seconds;
  record.clock = before.state;
  record.value = before.seconds;
  record.supplyMv = power::supplyMv();
  store(record);
  return true;
}

uint32_t steadySince(rtc::State clock) {
  return steadyUntilNow(clock) ? settings::current.steady.since : ring::open().next;
}

}  // namespace sampler
