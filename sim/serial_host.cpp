// A host's serial port, wired to the pins of a board's top. It shares no logic with the UART under
// test, and its bit need not be a whole number of clocks. Time passes only when Python asks.
//
// Arguments: a socket, and the length of a bit in 65,536ths of a clock.
// Each request is (cycles, count) and that many bytes to queue. Each reply is (bytes still queued,
// the LED, count) and the bytes that were heard. The program ends when the socket closes.
#include <sys/socket.h>

#include <cstdint>
#include <cstdlib>
#include <string>

#include "Vtop.h"

double sc_time_stamp() { return 0; }

int main(int, char** argv) {
  const int channel = std::atoi(argv[1]);
  const int64_t clock = 65536, bit = std::atoll(argv[2]);
  Vtop top;
  std::string queued, heard;
  // The bits that are left of a byte, above which stands a 1, and the time until the next is due.
  uint32_t sending = 1, hearing = 0;
  int64_t send_in = 0, hear_in = 0;
  top.rx = 1;

  for (uint32_t request[2]; recv(channel, request, 8, MSG_WAITALL) == 8;) {
    std::string more(request[1], 0);
    if (request[1]) recv(channel, more.data(), more.size(), MSG_WAITALL);
    queued += more;
    size_t next = 0;
    for (uint32_t cycle = 0; cycle < request[0]; cycle++) {
      if (send_in <= 0) {
        if (sending == 1 && next < queued.size()) sending = 0x600 | uint8_t(queued[next++]) << 1;
        if (sending != 1) top.rx = sending & 1, sending >>= 1, send_in += bit;
      }
      if (send_in > 0) send_in -= clock;

      top.clk = 0, top.eval();
      top.clk = 1, top.eval();

      if (!hearing) {
        if (!top.tx) hearing = 0x200, hear_in = bit / 2 - clock / 2;
      } else if ((hear_in -= clock) < clock / 2) {
        hear_in += bit;
        // The marker reaches bit 0 once the start bit and the data are in.
        if (hearing & 1) {
          if (top.tx) heard += char(hearing >> 2);
          hearing = 0;
        } else {
          hearing = hearing >> 1 | top.tx << 9;
        }
      }
    }
    queued.erase(0, next);
    const uint32_t reply[3] = {uint32_t(queued.size()), top.led, uint32_t(heard.size())};
    heard.insert(0, reinterpret_cast<const char*>(reply), sizeof reply);
    send(channel, heard.data(), heard.size(), 0);
    heard.clear();
  }
}
