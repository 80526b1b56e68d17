// Usage: rig SKETCH.elf HERTZ PORT_LINK
// Takes one order a line on standard input, and answers each with a line of JSON. The board runs only when told to,
// or, after `keep-pace`, at the wall clock's pace while a host has the port open.
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rig.h"

#define IS(name) (!strcmp(verb, name))

static const int SLICE_MS = 10;

static bool keeps_pace;

// Runs with the cable at work, and stops early if the host is waiting for a byte and one comes.
static void talk(double seconds, bool until_heard) {
  for (double slice; seconds > 0; seconds -= slice) {
    slice = seconds * 1000 < SLICE_MS ? seconds : SLICE_MS / 1000.0;
    if (cable_is_open()) cable_carry();
    run_for(slice);
    if (cable_flush() && until_heard) return;
  }
}

static bool obey(char *order) {
  char *verb = strtok(order, "\t\n"), *first = strtok(NULL, "\t\n"), *second = strtok(NULL, "\t\n");
  char *third = strtok(NULL, "\t\n");
  double value = first ? atof(first) : 0, other = second ? atof(second) : 0;
  if (IS("run")) run_for(value);
  else if (IS("talk")) talk(value, other);
  else if (IS("keep-pace")) keeps_pace = value;
  else if (IS("power")) power(value);
  else if (IS("supply")) avr->vcc = avr->avcc = value;
  else if (IS("reset")) press_reset();
  else if (IS("hang")) hang(value);
  else if (IS("cut-in-program")) flash_cut_power(false, value);
  else if (IS("cut-in-erase")) flash_cut_power(true, value);
  else if (IS("cut-in-eeprom")) cut_power_at_eeprom_byte(value);
  else if (IS("probe")) probe_set(first, other, third);
  else if (IS("remove")) probe_remove(first);
  else if (IS("short")) probes_short(value);
  else if (IS("clock")) return clock_command(first, other);
  else if (IS("chip")) flash_insert(first, other);
  else if (IS("protect")) flash_protect(value);
  else if (IS("plug")) cable_plug(value);
  else if (IS("pull-cable")) cable_pull_after(value);
  else if (IS("noise")) cable_noise(value);
  else return IS("report");
  return true;
}

int main(int argc, char **argv) {
  if (argc != 4) return fprintf(stderr, "usage: rig SKETCH.elf HERTZ PORT_LINK\n"), 2;
  board_attach(argv[1], atoi(argv[2]));
  probes_attach();
  clock_attach();
  flash_attach();
  cable_attach(argv[3]);
  setvbuf(stdin, NULL, _IONBF, 0);
  char order[4200];
  for (;;) {
    struct pollfd orders = {.fd = 0, .events = POLLIN};
    if (poll(&orders, 1, cable_flush() ? 0 : keeps_pace ? SLICE_MS : -1) > 0) {
      if (!fgets(order, sizeof order, stdin)) return 0;
      cable_is_open();
      if (!obey(order)) return fprintf(stderr, "unknown order: %s\n", order), 2;
      board_report();
    } else if (keeps_pace && cable_is_open()) {
      cable_carry();
      run_for(SLICE_MS / 1000.0);
    }
  }
}
