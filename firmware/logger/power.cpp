#include "power.h"

#include <Arduino.h>
#include <avr/sleep.h>
#include <avr/wdt.h>

namespace power {
namespace {

const uint16_t LISTEN_MS = 5000;
const uint8_t LONGEST_NAP = 9;  // the watchdog's period is 16 ms << 0..9
const uint32_t RAM_KEPT = 0x52544C47;

uint32_t ramMark __attribute__((section(".noinit")));
volatile Restart pending __attribute__((section(".noinit")));

volatile bool napping;
bool listening;
uint32_t listeningSince, nappedMs;

void setWatchdog(uint8_t mode, uint8_t period) {
  uint8_t value = mode | _BV(WDIF) | (period & 7) | (period & 8 ? _BV(WDP3) : 0);
  uint8_t interruptState = SREG;
  cli();
  wdt_reset();
  WDTCSR = _BV(WDCE) | _BV(WDE);
  WDTCSR = value;
  wdt_reset();  // simavr takes up a new period only here
  SREG = interruptState;
}

// The first timeout interrupts; a second, should interrupts be off, resets the chip.
void guard() { setWatchdog(_BV(WDIE) | _BV(WDE), LONGEST_NAP); }

void sleepOnce(uint8_t mode) {
  set_sleep_mode(mode);
  sleep_enable();
  sei();  // takes effect after the next instruction, so no interrupt slips in before the sleep
  sleep_cpu();
  sleep_disable();
}

// Powers down for at most `ms` and returns how long, or 0 if the serial line woke the board.
uint16_t nap(uint32_t ms) {
  uint8_t period = 0;
  while (period < LONGEST_NAP && (32UL << period) <= ms) period++;
  Serial.flush();
  uint8_t timer = TCCR0B;
  TCCR0B = 0;
  cli();
  napping = true;
  setWatchdog(_BV(WDIE), period);
  PCMSK2 = _BV(PCINT16);  // RX
  sleepOnce(SLEEP_MODE_PWR_DOWN);
  cli();
  // A byte lasts 40 us and the oscillator needs 1 to 2 ms to start, so its interrupt is not relied on.
  bool called = napping;
  PCMSK2 = 0;
  napping = false;
  guard();
  sei();
  TCCR0B = timer;
  if (called) {
    delay(5);  // the port came up in mid-byte, so what it has caught is garbage
    while (Serial.available()) Serial.read();
    stayAwake();
    return 0;
  }
  nappedMs += 16U << period;
  return 16U << period;
}

// Idles for about a millisecond with the serial port on, and returns how long.
uint16_t doze() {
  uint32_t before = millis();
  wdt_reset();
  sleepOnce(SLEEP_MODE_IDLE);
  listening = millis() - listeningSince < LISTEN_MS;
  return millis() - before;
}

void rest(uint32_t ms, bool untilCalled) {
  for (uint32_t done = 0; done < ms && !(untilCalled && Serial.available());) {
    done += listening ? doze() : nap(ms - done);
  }
}

}  // namespace

void begin() {
  if (ramMark != RAM_KEPT) pending = POWER_LOST;
  else if (MCUSR & _BV(WDRF)) pending = WATCHDOG;
  else if (MCUSR & (_BV(PORF) | _BV(BORF))) pending = POWER_LOST;  // if the bootloader left the flags
  ramMark = RAM_KEPT;
  MCUSR = 0;
  guard();
  TCCR1B = TCCR2B = 0;  // the core starts these timers for PWM
  ADCSRA = 0;
  ACSR = _BV(ACD);
  for (uint8_t pin = 0; pin < A4; pin++) pinMode(pin, INPUT_PULLUP);  // a floating input draws current
  PCMSK2 = 0;
  PCICR = _BV(PCIE2);
  stayAwake();
}

void sleep(uint32_t ms) { rest(ms, false); }

void sleepUntilCalled(uint32_t ms) { rest(ms, true); }

void stayAwake() {
  wdt_reset();
  listening = true;
  listeningSince = millis();
}

uint32_t uptime() {
  static uint32_t seconds, countedMs;
  uint32_t whole = (millis() + nappedMs - countedMs) / 1000;  // differences survive the wrap at 49.7 days
  countedMs += whole * 1000;
  return seconds += whole;
}

// Measures the 1.1 V bandgap against the supply.
uint16_t supplyMv() {
  ADMUX = _BV(REFS0) | 0x0E;
  ADCSRA = _BV(ADEN) | 7;
  delayMicroseconds(1000);
  for (uint8_t conversion = 0; conversion < 2; conversion++) {  // the first is unsettled
    ADCSRA |= _BV(ADSC);
    loop_until_bit_is_clear(ADCSRA, ADSC);
  }
  uint16_t counts = ADC;
  ADCSRA = 0;
  return counts ? 1100UL * 1024 / counts : 0;
}

Restart restart() { return pending; }

void restartLogged() { pending = NO_RESTART; }

EMPTY_INTERRUPT(PCINT2_vect)

// After a hang, jump to the start: the Pro Mini's stock bootloader loops for ever after a watchdog reset.
ISR(WDT_vect) {
  if (napping) {
    napping = false;
    return;
  }
  pending = WATCHDOG;
  UCSR0B = TWCR = 0;
  asm volatile("jmp 0");
}

}  // namespace power
