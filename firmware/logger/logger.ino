// The rivertemp field logger: DS18B20 probes, a DS3231 clock and SPI flash on an ATmega328P.
// docs/logger.md has the parts, the wiring, the serial protocol and the memory's layout.

#include "flash.h"
#include "one_wire.h"
#include "power.h"
#include "protocol.h"
#include "ring.h"
#include "rtc.h"
#include "sampler.h"
#include "settings.h"

void setup() {
  power::begin();
  one_wire::powerOff();
  settings::load();
  rtc::begin();
  flash::begin();
  protocol::begin();
}

void loop() {
  protocol::serve();
  uint32_t idleMs = sampler::sampleIfDue();
  flash::sleep();
  power::sleepUntilCalled(idleMs);
}
