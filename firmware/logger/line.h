// Lines of the serial protocol: words, then `*` and their checksum.
#pragma once
#include <Arduino.h>

#include "one_wire.h"

// A reply under construction. Each call adds a word, or the value of a `key=` just before it.
class Line {
 public:
  Line &text(const __FlashStringHelper *words);
  Line &choice(const __FlashStringHelper *names, uint8_t index);  // one of the words in `names`
  Line &number(uint32_t value);
  Line &id(uint32_t value);
  Line &time(uint32_t seconds);
  Line &rom(const one_wire::Rom &rom);
  Line &celsius(int16_t sixteenths);
  void send();

 private:
  void separate();
  void hex(uint8_t byte);
  void digits(uint16_t value, uint8_t width, char after = 0);

  char buffer[232];  // the longest STATUS takes 229
  uint8_t size = 0;
};

// The next whole request, without its checksum, or null. One that is damaged comes back as "?".
char *receiveLine();

// Whether more than the end of the last line has come in.
bool requestIsArriving();
