# Builds the sketch, and the rig that runs it, with the Debian packages in apt-packages.txt.

BUILD ?= build
BOARD ?= pro-mini

FQBN_pro-mini = arduino:avr:pro:cpu=8MHzatmega328
FQBN_nano = arduino:avr:nano:cpu=atmega328
FQBN_uno = arduino:avr:uno

.PHONY: sketch rig toolchain

sketch: $(BUILD)/$(BOARD)/logger.ino.hex

rig: $(BUILD)/rig

toolchain:
	@command -v arduino-builder >/dev/null || { echo "arduino-builder is not installed"; exit 1; }
	@command -v avr-gcc >/dev/null || { echo "avr-gcc is not installed"; exit 1; }
	@pkg-config --exists simavr libelf || { echo "libsimavr-dev or libelf-dev is not installed"; exit 1; }

# Debian keeps the builder's ctags recipe in a folder of its own, and its core lacks DECIMAL_DIG.
$(BUILD)/%/logger.ino.hex: $(wildcard logger/*)
	$(if $(FQBN_$*),,$(error unknown BOARD '$*'; choose pro-mini, nano or uno))
	mkdir -p $(@D)
	arduino-builder -compile -warnings all -tools /usr/bin -fqbn $(FQBN_$*) -build-path $(abspath $(@D)) \
		-hardware /usr/share/arduino/hardware -hardware /usr/share/arduino-builder \
		-prefs compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__ logger/logger.ino

$(BUILD)/rig: $(wildcard rig/*)
	mkdir -p $(@D)
	$(CC) -O2 -Wall -Werror -D_GNU_SOURCE rig/*.c $$(pkg-config --cflags --libs simavr) -o $@
