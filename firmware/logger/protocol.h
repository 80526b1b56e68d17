// The requests that a host or a person may send, and their replies.
#pragma once

namespace protocol {

// Opens the port and announces the logger, so that a host knows when a reset is over.
void begin();

// Answers one request, if a whole one has arrived.
void serve();

}  // namespace protocol
