// The microcontroller: running it, its power, and what the rig reports of it.
#include <sim_elf.h>
#include <stdio.h>
#include <stdlib.h>

#include "rig.h"

avr_t *avr;

static const double BOOTLOADER_US = 100e3;

static bool powered;
static double cut_at_us, held_until_us, powered_down_us, parts_awake_us;
static int eeprom_bytes_left;
static unsigned violations;
static char first_violation[200];
static avr_cycle_count_t deadline;

double micros(void) { return avr->cycle * 1e6 / avr->frequency; }

static avr_cycle_count_t cycle_at(double us) { return us * avr->frequency / 1e6 + 1; }

void violation(const char *what, double value) {
  if (!violations++) snprintf(first_violation, sizeof first_violation, "%s: %.1f", what, value);
}

struct watch {
  avr_io_write_t write;
  void *param;
  void (*notify)(void);
};

static void write_and_notify(avr_t *avr, avr_io_addr_t address, uint8_t value, void *param) {
  struct watch *watch = param;
  if (watch->write) watch->write(avr, address, value, watch->param);
  else avr->data[address] = value;
  watch->notify();
}

void after_write(avr_io_addr_t address, void (*notify)(void)) {
  typeof(avr->io[0].w) *hook = &avr->io[AVR_DATA_TO_IO(address)].w;
  struct watch *watch = malloc(sizeof *watch);
  *watch = (struct watch){hook->c, hook->param, notify};
  hook->c = write_and_notify;
  hook->param = watch;
}

bool is_running(void) { return powered && micros() >= held_until_us; }

bool is_powered_down(void) { return avr->state == cpu_Sleeping && (avr->data[SMCR] & 0x0E) == 0x04; }

// Replaces simavr's sleep, which waits in real time.
static void tally_sleep(avr_t *avr, avr_cycle_count_t cycles) {
  if (!is_powered_down()) return;
  double us = cycles * 1e6 / avr->frequency;
  powered_down_us += us;
  if (probes_powered() || flash_awake()) parts_awake_us += us;
}

// Stays due, so that a sleeping core skips no time beyond the deadline.
static avr_cycle_count_t wake(avr_t *avr, avr_cycle_count_t when, void *param) { return avr->cycle + 1; }

static void stop_at(avr_cycle_count_t cycle) {
  deadline = cycle;
  avr_cycle_timer_register(avr, deadline > avr->cycle ? deadline - avr->cycle : 1, wake, NULL);
}

void cut_power_in(double us) {
  cut_at_us = micros() + us;
  if (cycle_at(cut_at_us) < deadline) stop_at(cycle_at(cut_at_us));
}

void cut_power_at_eeprom_byte(int count) { eeprom_bytes_left = count; }

static void eeprom_byte_loaded(void) {
  if (eeprom_bytes_left && !--eeprom_bytes_left) cut_power_in(0);
}

static void reset(void) {
  avr_cycle_count_t cycle = avr->cycle;
  avr_reset(avr);
  avr->cycle = cycle;
  avr->data[MCUSR] = 0;  // as the stock bootloaders leave it
  probes_follow_pins();
  flash_follow_pins();
}

void press_reset(void) {
  uint8_t ram[avr->ramend + 1];
  for (int i = SRAM; i <= avr->ramend; i++) ram[i] = avr->data[i];
  reset();
  for (int i = SRAM; i <= avr->ramend; i++) avr->data[i] = ram[i];
  held_until_us = micros() + BOOTLOADER_US;
}

void power(bool on) {
  if (on == powered) return;
  powered = on;
  cut_at_us = 0;
  flash_lose_power();
  reset();
  for (int i = SRAM; i <= avr->ramend; i++) avr->data[i] = random();
}

// Runs on until the core is at work outside an interrupt, then traps it in a jump to itself.
void hang(bool interrupts) {
  while (!probes_powered() || avr->state != cpu_Running || !avr->sreg[S_I]) avr_run(avr);
  for (double until = micros() + 20e3; micros() < until || !avr->sreg[S_I];) avr_run(avr);
  avr->pc = avr->flashend - 1;
  avr->flash[avr->pc] = 0xFF;
  avr->flash[avr->pc + 1] = 0xCF;
  avr->sreg[S_I] = interrupts;
  // The chip resets when its watchdog's interrupt goes unserved; simavr does so only if that is disabled.
  if (!interrupts) avr->data[WDTCSR] &= ~0x40;
}

void run_for(double seconds) {
  avr_cycle_count_t end = cycle_at(micros() + seconds * 1e6);
  while (avr->cycle < end) {
    if (!is_running()) {
      avr->cycle = powered && cycle_at(held_until_us) < end ? cycle_at(held_until_us) : end;
      continue;
    }
    stop_at(cut_at_us && cycle_at(cut_at_us) < end ? cycle_at(cut_at_us) : end);
    do {
      if (avr_run(avr) >= cpu_Done) exit((fprintf(stderr, "the firmware crashed at %#x\n", avr->pc), 1));
    } while (avr->cycle < deadline && avr->pc);  // a watchdog reset clears the timers: set `wake` again
    avr_cycle_timer_cancel(avr, wake, NULL);
    if (cut_at_us && micros() >= cut_at_us) power(false);
  }
}

void board_report(void) {
  printf("{\"seconds\": %f, \"clock\": %f, \"powered\": %d, \"powered_down_s\": %f, \"parts_awake_s\": %f, "
         "\"programs_finished\": %u, \"violation\": \"%s\"}\n",
         micros() / 1e6, clock_time(), powered, powered_down_us / 1e6, parts_awake_us / 1e6,
         flash_programs_finished, first_violation);
  fflush(stdout);
}

static void log_errors(avr_t *avr, const int level, const char *format, va_list arguments) {
  if (level == LOG_ERROR) vfprintf(stderr, format, arguments);
}

void board_attach(const char *elf, unsigned hertz) {
  static elf_firmware_t firmware;
  avr_global_logger_set(log_errors);
  if (elf_read_firmware(elf, &firmware)) exit(1);
  avr = avr_make_mcu_by_name("atmega328p");
  avr_init(avr);
  avr_load_firmware(avr, &firmware);
  avr->frequency = hertz;
  avr->codeend = avr->flashend;
  avr->vcc = avr->avcc = 3300;
  avr->sleep = tally_sleep;
  after_write(EEDR, eeprom_byte_loaded);
}
