// A DS3231 on the I2C bus, new from the factory: at 2000-01-01, with its oscillator-stop flag set.
#include <avr_twi.h>
#include <string.h>
#include <time.h>

#include "rig.h"

enum { ADDRESS = 0x68, STATUS = 0x0F, REGISTERS = 0x13, STOP_FLAG = 0x80, YEAR_2000 = 946684800 };

static uint8_t registers[REGISTERS] = {[0x0E] = 0x1C, [STATUS] = 0x88};
static uint8_t pointer, selected;
static bool pointer_is_next, calendar_written, frozen, absent, open_bus;
static double set_to = YEAR_2000, set_at_us;
static avr_irq_t *to_master;

double clock_time(void) { return set_to + (frozen ? 0 : (micros() - set_at_us) / 1e6); }

static void set(double unix_time) {
  set_to = unix_time;
  set_at_us = micros();
}

static void latch_calendar(void) {
  time_t now = clock_time();
  struct tm *t = gmtime(&now);
  int fields[] = {t->tm_sec, t->tm_min, t->tm_hour, t->tm_wday + 1, t->tm_mday, t->tm_mon + 1, t->tm_year - 100};
  for (int i = 0; i < 7; i++) registers[i] = fields[i] / 10 * 16 + fields[i] % 10;
}

static int field(int index) { return registers[index] / 16 * 10 + registers[index] % 16; }

static void adopt_calendar(void) {
  struct tm t = {field(0), field(1), field(2), field(4), field(5) - 1, field(6) + 100};
  set(timegm(&t));
  calendar_written = false;
}

static void write_byte(uint8_t byte) {
  if (pointer_is_next) {
    pointer = byte % REGISTERS;
    pointer_is_next = false;
    return;
  }
  if (pointer == STATUS) byte &= registers[STATUS] | ~STOP_FLAG;  // the flag can only be cleared
  calendar_written |= pointer < 7;
  registers[pointer] = byte;
  pointer = (pointer + 1) % REGISTERS;
}

static void answer(uint8_t condition, uint8_t data) {
  avr_raise_irq(to_master, avr_twi_irq_msg(condition, selected, data));
}

static void from_master(avr_irq_t *irq, uint32_t value, void *param) {
  avr_twi_msg_t message = ((avr_twi_msg_irq_t){.u.v = value}).u.twi;
  if (message.msg & (TWI_COND_STOP | TWI_COND_START)) {
    if (calendar_written) adopt_calendar();
    selected = 0;
  }
  if (message.msg & TWI_COND_START && message.addr >> 1 == ADDRESS && !absent) {
    selected = message.addr;
    pointer_is_next = true;
    latch_calendar();
    answer(TWI_COND_ACK, 1);
  }
  if (selected && message.msg & TWI_COND_WRITE) {
    write_byte(message.data);
    answer(TWI_COND_ACK, 1);
  }
  if (selected && message.msg & TWI_COND_READ) {
    answer(TWI_COND_READ, open_bus ? 0xFF : registers[pointer]);
    pointer = (pointer + 1) % REGISTERS;
  }
}

bool clock_command(const char *what, double value) {
  set(clock_time());
  if (!strcmp(what, "shift")) set_to += value;
  else if (!strcmp(what, "lose-power")) set_to = YEAR_2000, registers[STATUS] |= STOP_FLAG;
  else if (!strcmp(what, "freeze")) frozen = value, registers[STATUS] |= STOP_FLAG;
  else if (!strcmp(what, "set-elsewhere")) set_to = value, registers[STATUS] &= ~STOP_FLAG;
  else if (!strcmp(what, "absent")) absent = value;
  else if (!strcmp(what, "open-bus")) open_bus = value;
  else return false;
  return true;
}

void clock_attach(void) {
  to_master = avr_io_getirq(avr, AVR_IOCTL_TWI_GETIRQ(0), TWI_IRQ_INPUT);
  avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_TWI_GETIRQ(0), TWI_IRQ_OUTPUT), from_master, NULL);
}
