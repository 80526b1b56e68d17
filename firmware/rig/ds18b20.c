// DS18B20 probes on D6, powered from D7. Each takes the datasheet's worst case, and the master's pulses
// are held to the datasheet's limits.
#include <stdio.h>
#include <string.h>

#include "rig.h"

enum { DATA = 1 << 6, POWER = 1 << 7, MOST = 12 };
enum step { IDLE, ROM_COMMAND, MATCH, SEARCH, FUNCTION, WRITE_PAD, READ_PAD };

static const double CONVERSION_US = 750e3;
static const uint8_t POWER_ON_PAD[8] = {0x50, 0x05, 0x4B, 0x46, 0x7F, 0xFF, 0x0C, 0x10};

static struct probe {
  bool fitted, forced;
  uint8_t rom[8], pad[9], forced_pad[9], byte;
  int sixteenths, bits;
  enum step step;
  double converted_at;
} probes[MOST];

static bool powered, low, shorted, after_reset, answering;
static double fell_at, rose_at;

#define EACH(p) for (struct probe *p = probes; p < probes + MOST; p++) if (p->fitted)

static bool bit_of(const uint8_t *bytes, int bit) { return bytes[bit / 8] >> bit % 8 & 1; }

static void enter(struct probe *p, enum step step) {
  p->step = step;
  p->bits = 0;
}

static void load_pad(struct probe *p) {
  if (p->converted_at) {
    if (micros() < p->converted_at) violation("read before the conversion's end, us", p->converted_at - micros());
    p->pad[0] = p->sixteenths;
    p->pad[1] = p->sixteenths >> 8;
    p->pad[6] = 0x10 - (p->sixteenths & 15);
  }
  p->pad[8] = 0;
  for (int i = 0; i < 64; i++) p->pad[8] = p->pad[8] >> 1 ^ ((p->pad[8] ^ bit_of(p->pad, i)) & 1 ? 0x8C : 0);
  if (p->forced) memcpy(p->pad, p->forced_pad, 9);
}

static void obey(struct probe *p) {
  bool addressed = p->step == FUNCTION;
  enter(p, IDLE);
  if (!addressed && p->byte == 0xCC) enter(p, FUNCTION);
  else if (!addressed && p->byte == 0x55) enter(p, MATCH);
  else if (!addressed && p->byte == 0xF0) enter(p, SEARCH);
  else if (addressed && p->byte == 0x44) p->converted_at = micros() + CONVERSION_US;
  else if (addressed && p->byte == 0x4E) enter(p, WRITE_PAD);
  else if (addressed && p->byte == 0xBE) load_pad(p), enter(p, READ_PAD);
  else violation("unknown 1-Wire command", p->byte);
}

// What the probe leaves on the line in the slot that is beginning. A search sends a bit, then its
// complement, then takes the master's choice.
static bool sends(const struct probe *p) {
  if (p->step == READ_PAD) return p->bits >= 72 || bit_of(p->pad, p->bits);
  if (p->step == SEARCH && p->bits % 3 < 2) return bit_of(p->rom, p->bits / 3) ^ p->bits % 3;
  return true;
}

static void receive(struct probe *p, bool bit) {
  int index = p->bits++;
  p->byte = p->byte >> 1 | bit << 7;
  if (p->step == ROM_COMMAND || p->step == FUNCTION) {
    if (p->bits == 8) obey(p);
  } else if (p->step == MATCH) {
    if (bit != bit_of(p->rom, index)) enter(p, IDLE);
    else if (p->bits == 64) enter(p, FUNCTION);
  } else if (p->step == SEARCH && index % 3 == 2) {
    if (bit != bit_of(p->rom, index / 3) || p->bits == 192) enter(p, IDLE);
  } else if (p->step == WRITE_PAD && p->bits % 8 == 0) {
    p->pad[1 + p->bits / 8] = p->byte;
    if (p->bits == 24) enter(p, IDLE);
  }
}

static void fall(void) {
  double now = micros();
  if (after_reset && now - rose_at < 480) violation("high after a reset, under 480 us", now - rose_at);
  if (now - fell_at < 61) violation("slot and recovery, under 61 us", now - fell_at);
  if (now - rose_at < 1) violation("recovery, under 1 us", now - rose_at);
  fell_at = now;
  after_reset = answering = false;
  EACH(p) answering |= !sends(p);
}

static void rise(void) {
  rose_at = micros();
  double width = rose_at - fell_at;
  after_reset = width >= 480 && width <= 960;
  if (after_reset) {
    EACH(p) enter(p, ROM_COMMAND), answering = true;
  } else if ((width >= 1 && width <= 15) || (width >= 60 && width <= 120)) {
    EACH(p) receive(p, width <= 15);
  } else {
    violation("low pulse that is no one, zero or reset, us", width);
  }
}

void probes_follow_pins(void) {
  uint8_t outputs = avr->data[DDRD], levels = avr->data[PORTD];
  if (outputs & levels & DATA) violation("the data line is driven high", 1);
  bool was_powered = powered, was_low = low;
  powered = outputs & levels & POWER;
  low = powered && outputs & DATA;
  if (powered && !was_powered) {
    after_reset = answering = false;
    EACH(p) memcpy(p->pad, POWER_ON_PAD, 8), p->converted_at = 0, enter(p, IDLE);
  }
  if (powered && low != was_low) low ? fall() : rise();
}

static bool line_is_high(void) {
  if (!powered || low || shorted) return false;
  double since = micros() - (after_reset ? rose_at : fell_at);
  // Presence begins after 15 to 60 us and lasts 60 to 240, so it is certain only from 60 to 75.
  bool certain = after_reset ? since >= 60 && since <= 75 : since <= 15;
  if (certain) return !answering;
  if (after_reset && since < 300) violation("presence sampled outside 60 to 75 us", since);
  if (!after_reset && since < 60) violation("bit sampled after 15 us", since);
  return true;
}

static uint8_t read_pins(avr_t *avr, avr_io_addr_t address, void *param) { return line_is_high() ? 0xFF : ~DATA; }

static void parse_hex(const char *text, uint8_t *bytes, int count) {
  for (int i = 0; i < count; i++) sscanf(text + 3 * i, "%2hhx", bytes + i);
}

static struct probe *find(const char *text) {
  uint8_t rom[8];
  parse_hex(text, rom, 8);
  struct probe *p = probes;
  while (p < probes + MOST - 1 && p->rom[0] && memcmp(p->rom, rom, 8)) p++;
  memcpy(p->rom, rom, 8);
  return p;
}

void probe_set(const char *rom, int sixteenths, const char *forced_scratchpad) {
  struct probe *p = find(rom);
  p->fitted = true;
  p->sixteenths = sixteenths;
  p->forced = forced_scratchpad;
  if (p->forced) parse_hex(forced_scratchpad, p->forced_pad, 9);
}

void probe_remove(const char *rom) { find(rom)->fitted = false; }

void probes_short(bool on) { shorted = on; }

bool probes_powered(void) { return powered; }

void probes_attach(void) {
  after_write(DDRD, probes_follow_pins);
  after_write(PORTD, probes_follow_pins);
  avr->io[AVR_DATA_TO_IO(PIND)].r.c = read_pins;
}
