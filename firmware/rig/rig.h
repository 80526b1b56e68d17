// The test rig: an ATmega328P in simavr, wired to models of the logger's parts.
// It links libsimavr, which is GPL-3.0-or-later, and is used by the tests alone.
#pragma once
#include <sim_avr.h>
#include <stdbool.h>

// Data-space addresses of the registers that the parts watch.
enum { PORTB = 0x25, PIND = 0x29, DDRD = 0x2A, PORTD = 0x2B, EEDR = 0x40, SPSR = 0x4D, SPDR = 0x4E };
enum { SMCR = 0x53, MCUSR = 0x54, WDTCSR = 0x60, PCICR = 0x68, PCMSK2 = 0x6D, SRAM = 0x100 };

// board.c
extern avr_t *avr;
void board_attach(const char *elf, unsigned hertz);
double micros(void);
void after_write(avr_io_addr_t address, void (*notify)(void));
void violation(const char *what, double value);  // the firmware broke a datasheet's rule
void run_for(double seconds);
void power(bool on);
void cut_power_in(double us);
void cut_power_at_eeprom_byte(int count);
void press_reset(void);
void hang(bool interrupts);
bool is_running(void);
bool is_powered_down(void);
void board_report(void);

// ds18b20.c
void probes_attach(void);
void probe_set(const char *rom, int sixteenths, const char *forced_scratchpad);
void probe_remove(const char *rom);
void probes_short(bool shorted);
void probes_follow_pins(void);
bool probes_powered(void);

// ds3231.c
void clock_attach(void);
bool clock_command(const char *what, double value);
double clock_time(void);

// w25q.c
void flash_attach(void);
void flash_insert(const char *path, unsigned serial);  // null empties the socket
void flash_cut_power(bool in_erase, double us);  // that long after the next erase or program command
void flash_protect(bool protect);
void flash_lose_power(void);
void flash_follow_pins(void);
bool flash_awake(void);
extern unsigned flash_programs_finished;

// cable.c
void cable_attach(const char *link);
void cable_plug(bool auto_reset);
void cable_pull_after(long bytes);
void cable_noise(double chance);
bool cable_is_open(void);  // by a host; opening it resets a board that has auto-reset
void cable_carry(void);
bool cable_flush(void);  // whether the board had sent anything
