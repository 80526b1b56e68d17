// A W25Q flash chip on SPI, selected by D10 and kept in a file. Programming only clears bits, it takes
// time, and a power cut leaves a random part of it done; so does erasing.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rig.h"

enum { DDRB = 0x24, SELECT = 1 << 2, TRANSFER_DONE = 0x80, PAGE = 256, SECTOR = 4096 };
enum { PROGRAM = 0x02, READ = 0x03, READ_STATUS = 0x05, WRITE_ENABLE = 0x06, ERASE = 0x20 };
enum { UNIQUE_ID = 0x4B, JEDEC_ID = 0x9F, WAKE = 0xAB, POWER_DOWN = 0xB9 };

static const double PROGRAM_US = 700, ERASE_US = 45e3, WAKE_US = 3;

unsigned flash_programs_finished;

static uint8_t *memory, command, fatal_command, operation, page[PAGE];
static unsigned size, serial, count, address, target;
static bool selected, asleep, write_enabled, protected;
static double began_at, woken_at, cut_after_us;

static double duration(void) { return operation == ERASE ? ERASE_US : PROGRAM_US; }

// Each bit that should change does so with the given chance.
static void finish(double chance) {
  unsigned length = operation == ERASE ? SECTOR : PAGE;
  uint8_t *cells = memory + target / length * length;
  for (unsigned i = 0; i < length; i++) {
    uint8_t changes = operation == ERASE ? ~cells[i] : cells[i] & ~page[i];
    for (int bit = 0; bit < 8 && chance < 1; bit++) {
      if (drand48() >= chance) changes &= ~(1 << bit);
    }
    cells[i] ^= changes;
  }
  flash_programs_finished += operation == PROGRAM && chance >= 1;
  operation = 0;
}

static bool busy(void) {
  if (operation && micros() - began_at >= duration()) finish(1);
  return operation;
}

static uint8_t exchange(uint8_t byte) {
  unsigned index = count++;
  if (index == 0) {
    bool ignored = (asleep && byte != WAKE) || (busy() && byte != READ_STATUS);
    if (ignored && byte != WAKE) violation("flash command while it is asleep or busy", byte);
    if (micros() - woken_at < WAKE_US) violation("flash command while it wakes", byte);
    command = ignored ? 0 : byte;
    address = 0;
    if (command == PROGRAM) memset(page, 0xFF, PAGE);
    if (command && command == fatal_command) cut_power_in(cut_after_us), fatal_command = 0;
    return 0xFF;
  }
  if (command == READ_STATUS) return busy() ? 3 : write_enabled << 1;
  if (command == JEDEC_ID) return index == 1 ? 0xEF : index == 2 ? 0x40 : __builtin_ctz(size);
  if (command == UNIQUE_ID) return index > 4 ? serial >> 8 * (index % 4) : 0xFF;
  if (index <= 3) address = (address << 8 | byte) % size;
  else if (command == READ) return memory[(address + index - 4) % size];
  else if (command == PROGRAM) page[(address + index - 4) % PAGE] = byte;
  return 0xFF;
}

static void deselect(void) {
  if (command == WAKE) asleep = false, woken_at = micros();
  if (command == POWER_DOWN) asleep = true;
  if (command == WRITE_ENABLE) write_enabled = true;
  if ((command == PROGRAM && count > 4) || (command == ERASE && count == 4)) {
    if (!write_enabled) violation("flash write without write enable", command);
    else if (!protected) operation = command, target = address, began_at = micros();
    write_enabled = false;
  }
}

void flash_follow_pins(void) {
  bool low = avr->data[DDRB] & SELECT && !(avr->data[PORTB] & SELECT);
  if (selected && !low) deselect();
  if (selected != low) count = command = 0;
  selected = low;
}

// Replaces simavr's SPI, which takes 100 us a byte whatever the clock.
static void transfer(avr_t *avr, avr_io_addr_t at, uint8_t byte, void *param) {
  avr->data[SPDR] = memory && selected ? exchange(byte) : 0xFF;
  avr->data[SPSR] |= TRANSFER_DONE;
}

void flash_lose_power(void) {
  if (busy()) finish((micros() - began_at) / duration());
  selected = asleep = write_enabled = false;
}

void flash_insert(const char *path, unsigned new_serial) {
  flash_lose_power();
  if (memory) munmap(memory, size);
  memory = NULL;
  if (!path) return;
  int file = open(path, O_RDWR);
  size = lseek(file, 0, SEEK_END);
  memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) exit(1);
  close(file);
  serial = new_serial;
}

void flash_cut_power(bool in_erase, double us) {
  fatal_command = in_erase ? ERASE : PROGRAM;
  cut_after_us = us;
}

void flash_protect(bool on) { protected = on; }

bool flash_awake(void) { return memory && !asleep; }

void flash_attach(void) {
  after_write(PORTB, flash_follow_pins);
  avr->io[AVR_DATA_TO_IO(SPDR)].w.c = transfer;
  avr->io[AVR_DATA_TO_IO(SPDR)].r.c = NULL;
}
