#include "rtc.h"

#include <Arduino.h>
#include <Wire.h>
#include <time.h>

#include "power.h"
#include "settings.h"

namespace rtc {
namespace {

const uint8_t ADDRESS = 0x68;
const uint8_t CONTROL = 0x0E, STATUS = 0x0F;
const uint8_t RUN_ON_BATTERY = 0x1C, OSCILLATOR_STOPPED = 0x80;

uint32_t lastTick, lastTickUptime;

uint8_t toBcd(uint8_t value) { return value / 10 << 4 | value % 10; }

bool fromBcd(uint8_t bcd, uint8_t low, uint8_t high, int8_t &value) {
  uint8_t number = (bcd >> 4) * 10 + (bcd & 15);
  value = number;
  return (bcd & 15) < 10 && number >= low && number <= high;
}

bool send(const uint8_t *bytes, uint8_t size) {
  Wire.beginTransmission(ADDRESS);
  Wire.write(bytes, size);
  return Wire.endTransmission() == 0;
}

// Refuses impossible digits: an open bus reads as the year 2165.
bool read(uint32_t &seconds, bool &stopped) {
  uint8_t registers[STATUS + 1], first = 0;
  if (!send(&first, 1) || Wire.requestFrom(ADDRESS, uint8_t(sizeof registers)) != sizeof registers) return false;
  for (uint8_t &value : registers) value = Wire.read();
  tm date = {};
  int8_t year;
  if (!fromBcd(registers[0], 0, 59, date.tm_sec) || !fromBcd(registers[1], 0, 59, date.tm_min) ||
      !fromBcd(registers[2], 0, 23, date.tm_hour) || !fromBcd(registers[4], 1, 31, date.tm_mday) ||
      !fromBcd(registers[5], 1, 12, date.tm_mon) || !fromBcd(registers[6], 0, 99, year)) {
    return false;
  }
  date.tm_mon--;
  date.tm_year = year + 100;
  seconds = mk_gmtime(&date);
  stopped = registers[STATUS] & OSCILLATOR_STOPPED;
  return true;
}

}  // namespace

void begin() {
  // A reset in mid-transfer can leave the chip holding SDA low; its datasheet's cure is to clock SCL.
  pinMode(SDA, INPUT_PULLUP);
  for (uint8_t pulse = 0; pulse < 9 && !digitalRead(SDA); pulse++) {
    digitalWrite(SCL, LOW);
    pinMode(SCL, OUTPUT);
    delayMicroseconds(10);
    pinMode(SCL, INPUT_PULLUP);
    delayMicroseconds(10);
  }
  Wire.begin();
  Wire.setWireTimeout(25000, true);
}

Time now() {
  uint32_t seconds = 0, uptime = power::uptime();
  bool stopped = false, answered = read(seconds, stopped) || read(seconds, stopped);
  if (answered && seconds != lastTick) {
    lastTick = seconds;
    lastTickUptime = uptime;
  }
  uint32_t silence = uptime - lastTickUptime;
  if (!answered || silence > 2) return {lastTick + silence, NO_CLOCK};
  // A module that another sketch has set may well keep local time.
  uint32_t setAt = settings::current.clockSetAt;
  return {seconds, stopped || !setAt || seconds < setAt ? UNSET : TRUSTED};
}

bool set(uint32_t seconds) {
  tm date;
  gmtime_r(&seconds, &date);
  const uint8_t calendar[] = {0,
                              toBcd(date.tm_sec),
                              toBcd(date.tm_min),
                              toBcd(date.tm_hour),
                              toBcd(date.tm_wday + 1),
                              toBcd(date.tm_mday),
                              toBcd(date.tm_mon + 1),
                              toBcd(date.tm_year - 100)};
  const uint8_t clearStopFlag[] = {CONTROL, RUN_ON_BATTERY, 0};
  if (!send(calendar, sizeof calendar) || !send(clearStopFlag, sizeof clearStopFlag)) return false;
  settings::current.clockSetAt = seconds;
  settings::save();
  return true;
}

}  // namespace rtc
