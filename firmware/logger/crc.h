// The checksum of records, settings and serial lines: CRC-16/CCITT-FALSE.
#pragma once
#include <stdint.h>
#include <util/crc16.h>

inline uint16_t crc16(const void *data, uint8_t size) {
  uint16_t crc = 0xFFFF;
  for (uint8_t i = 0; i < size; i++) crc = _crc_xmodem_update(crc, static_cast<const uint8_t *>(data)[i]);
  return crc;
}
