#include "line.h"

#include <time.h>

#include "crc.h"
#include "power.h"

void Line::separate() {
  if (size && buffer[size - 1] != '=') buffer[size++] = ' ';
}

void Line::hex(uint8_t byte) {
  buffer[size++] = "0123456789ABCDEF"[byte >> 4];
  buffer[size++] = "0123456789ABCDEF"[byte & 15];
}

void Line::digits(uint16_t value, uint8_t width, char after) {
  for (uint8_t i = width; i--; value /= 10) buffer[size + i] = '0' + value % 10;
  size += width;
  if (after) buffer[size++] = after;
}

Line &Line::text(const __FlashStringHelper *words) {
  separate();
  size += strlen(strcpy_P(buffer + size, reinterpret_cast<PGM_P>(words)));
  return *this;
}

Line &Line::choice(const __FlashStringHelper *names, uint8_t index) {
  separate();
  PGM_P next = reinterpret_cast<PGM_P>(names);
  while (char letter = pgm_read_byte(next++)) {
    if (letter == ' ' && !index--) break;
    if (letter != ' ' && !index) buffer[size++] = letter;
  }
  return *this;
}

Line &Line::number(uint32_t value) {
  separate();
  size += strlen(ultoa(value, buffer + size, 10));
  return *this;
}

Line &Line::id(uint32_t value) {
  separate();
  for (int8_t shift = 24; shift >= 0; shift -= 8) hex(value >> shift);
  return *this;
}

Line &Line::time(uint32_t seconds) {
  tm date;
  gmtime_r(&seconds, &date);
  separate();
  digits(date.tm_year + 1900, 4, '-');
  digits(date.tm_mon + 1, 2, '-');
  digits(date.tm_mday, 2, 'T');
  digits(date.tm_hour, 2, ':');
  digits(date.tm_min, 2, ':');
  digits(date.tm_sec, 2, 'Z');
  return *this;
}

Line &Line::rom(const one_wire::Rom &rom) {
  separate();
  for (uint8_t i = 0; i < sizeof rom; i++) {
    if (i) buffer[size++] = '-';
    hex(rom.bytes[i]);
  }
  return *this;
}

// The sign is written apart from the whole degrees, which are zero between 0 and -1.
Line &Line::celsius(int16_t sixteenths) {
  separate();
  if (sixteenths < 0) buffer[size++] = '-';
  uint16_t magnitude = abs(sixteenths), whole = magnitude / 16;
  digits(whole, whole > 99 ? 3 : whole > 9 ? 2 : 1, '.');
  digits(magnitude % 16 * 625, 4);
  return *this;
}

void Line::send() {
  uint16_t crc = crc16(buffer, size);
  buffer[size++] = '*';
  hex(crc >> 8);
  hex(crc);
  Serial.write(buffer, size);
  Serial.println();
  power::stayAwake();
}

namespace {

// A person at a serial monitor may leave the checksum out.
bool stripChecksum(char *request) {
  char *star = strchr(request, '*'), *end;
  if (!star) return true;
  *star = 0;
  return strtoul(star + 1, &end, 16) == crc16(request, star - request) && end == star + 5 && !*end;
}

}  // namespace

char *receiveLine() {
  static char request[48];
  static uint8_t size;
  static bool damaged;
  while (Serial.available()) {
    power::stayAwake();
    char letter = Serial.read();
    if (letter != '\n' && letter != '\r') {
      if (letter < ' ' || size == sizeof request - 1) damaged = true;
      else request[size++] = letter;
    } else if (size || damaged) {
      request[size] = 0;
      if (damaged || !stripChecksum(request)) strcpy(request, "?");
      size = damaged = 0;
      return request;
    }
  }
  return nullptr;
}

bool requestIsArriving() {
  while (Serial.peek() == '\n' || Serial.peek() == '\r') Serial.read();
  return Serial.available();
}
