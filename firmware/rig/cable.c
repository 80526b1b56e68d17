// The serial cable, as a pty behind a symbolic link: auto-reset, noise, pulling it out, and the bytes
// that a board loses while it is powered down.
#include <avr_uart.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "rig.h"

static const char *link_path;
static int pty = -1;
static bool resets_on_open, was_open;
static long bytes_until_pulled = -1;
static double noise;
static uint8_t outgoing[4096];
static size_t waiting;

static uint8_t garble(uint8_t byte) { return drand48() < noise ? byte ^ 1 << random() % 8 : byte; }

static void from_board(avr_irq_t *irq, uint32_t byte, void *param) {
  if (was_open && bytes_until_pulled && waiting < sizeof outgoing) outgoing[waiting++] = garble(byte);
  if (bytes_until_pulled > 0) bytes_until_pulled--;
}

static void unplug(void) {
  if (pty >= 0) close(pty);
  unlink(link_path);
  pty = bytes_until_pulled = -1;
  was_open = false;
  waiting = 0;
}

void cable_plug(bool auto_reset) {
  unplug();
  resets_on_open = auto_reset;
  pty = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
  struct termios raw;
  if (pty < 0 || grantpt(pty) || unlockpt(pty) || tcgetattr(pty, &raw)) exit(1);
  cfmakeraw(&raw);
  if (tcsetattr(pty, TCSANOW, &raw) || symlink(ptsname(pty), link_path)) exit(1);
  close(open(link_path, O_RDWR | O_NOCTTY));  // from now on the pty shows a hang-up while no host has it
}

// A pty has no DTR line, so a host's opening it stands for the pulse.
bool cable_is_open(void) {
  struct pollfd host = {.fd = pty};
  bool is_open = pty >= 0 && poll(&host, 1, 0) == 0;
  if (is_open && !was_open && resets_on_open) press_reset();
  return was_open = is_open;
}

void cable_carry(void) {
  uint8_t bytes[48];  // simavr queues 64
  ssize_t count = read(pty, bytes, sizeof bytes);
  if (count <= 0 || !is_running()) return;
  if (is_powered_down()) {
    // The bytes are over before the oscillator has started: at worst the core wakes with no interrupt.
    if (!(avr->data[PCICR] & 4 && avr->data[PCMSK2] & 1)) return;
    avr->state = cpu_Running;
    bytes[0] = 0xF8;  // all that the waking port makes of them
    count = 1;
  }
  for (ssize_t i = 0; i < count; i++) {
    avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_INPUT), garble(bytes[i]));
  }
}

bool cable_flush(void) {
  bool sent = waiting;
  // A host that is slow to read holds the board up; one that has stopped reading loses bytes.
  struct pollfd host = {.fd = pty, .events = POLLOUT};
  for (ssize_t done = 0, count; done < waiting && poll(&host, 1, 1000) > 0; done += count) {
    if (host.revents & POLLHUP || (count = write(pty, outgoing + done, waiting - done)) < 0) break;
  }
  waiting = 0;
  if (bytes_until_pulled == 0) unplug();
  return sent;
}

void cable_pull_after(long bytes) { bytes_until_pulled = bytes; }

void cable_noise(double chance) { noise = chance; }

void cable_attach(const char *link) {
  link_path = link;
  uint32_t flags = 0;  // neither echo to the console nor sleep while the firmware polls
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &flags);
  avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), from_board, NULL);
}
