"""The host's side of the protocol, without a logger."""

from hypothesis import given
from hypothesis import strategies as st

from rivertemp_pipeline.logger.protocol import frame, unframe
from rivertemp_pipeline.logger.pull import gaps

LINE = "R 12 2026-01-10T00:00:00Z 28-A0-07-5C-0B-00-00-18 -0.0625 3303 ok -"


def test_the_checksum_is_crc_16_ccitt_false():
    assert frame("123456789") == b"123456789*29B1\n"  # the catalogue's check value


def test_no_flipped_bit_or_lost_byte_changes_a_line_unnoticed():
    line = frame(LINE)
    assert unframe(line) == LINE.split()
    for at in range(len(line) - 1):
        for damage in [b"", *(bytes([line[at] ^ 1 << bit]) for bit in range(8))]:
            assert unframe(line[:at] + damage + line[at + 1 :]) == []


@given(st.binary(max_size=200))
def test_noise_is_no_line(noise):
    assert unframe(noise) == []


@given(
    st.lists(st.builds(range, st.integers(0, 30), st.integers(30, 60) | st.integers(0, 30))),
    st.integers(0, 60),
)
def test_the_gaps_are_exactly_what_is_not_held(held, stop):
    held = [run for run in held if run]
    assert [n for gap in gaps(held, stop) for n in gap] == sorted(set(range(stop)).difference(*held))
