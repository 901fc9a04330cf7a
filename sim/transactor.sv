// Moves a block of beats between a core and the memory of the cocotb test, which fills in the
// public registers, raises `busy`, and sleeps until `busy` falls. No cycle passes between blocks.

// A user's own `timescale` must not carry on into the bench.
`timescale 1ns/1ns
`define SHARED /*verilator public_flat_rw*/

// Appends the cycle and the beat to a buffer, whenever `valid` is high.
module bench_monitor #(parameter int BITS = 8) (
    input wire clk, input wire [63:0] cycle, input wire valid, input wire [BITS-1:0] beat,
    output wire complete, output wire overrun
);
  localparam int WORDS = (BITS + 63) / 64;

  longint address `SHARED;
  int expected `SHARED;
  int received `SHARED;

  assign complete = received >= expected;
  assign overrun = received > expected;

  // The buffer has room for one beat too many, which is all that a failure needs.
  always @(posedge clk)
    if (valid && !overrun) begin
      automatic logic [64*WORDS+63:0] record = {(64*WORDS)'(beat), cycle};
      automatic longint place = address + 8 * (WORDS + 1) * longint'(received);
      for (int word = 0; word <= WORDS; word++)
        $c("reinterpret_cast<QData*>(", place, ")[", word, "] = ", record[64*word+:64], ";");
      received <= received + 1;
    end
endmodule

module bench_transactor #(parameter int IN_BITS = 8, OUT_BITS = 8) (
    output logic clk = 0, output logic rst = 1, output logic [63:0] cycle = 0,
    output logic [IN_BITS-1:0] s_beat = 0, output logic s_valid = 0, input wire s_ready,
    input wire [OUT_BITS-1:0] m_beat, input wire m_valid, output logic m_ready = 0,
    input wire complete, input wire overrun
);
  localparam int BYTES = (IN_BITS + 7) / 8, WORDS = (IN_BITS + 63) / 64;

  // Set for each block. Stalls are chances out of 256.
  logic busy `SHARED;
  longint address `SHARED;
  int count `SHARED;
  int source_stall `SHARED;
  int sink_stall `SHARED;
  logic sink_waits `SHARED;
  logic then_reset `SHARED;
  // Set once. A block ends after `drain` quiet cycles, or is given up after `patience` of them.
  longint dice `SHARED;
  int drain `SHARED;
  int patience `SHARED;
  // For a core of unknown speed, the drain is also this many times the longest wait so far.
  int drain_waits `SHARED;
  longint trace_from `SHARED;
  longint trace_until `SHARED;
  // Results.
  int sent `SHARED;
  longint first_taken `SHARED;
  longint last_taken `SHARED;
  longint last_active `SHARED;
  longint unsteady_at `SHARED;

  int quiet = 0, longest = 0;
  logic stalled = 0;
  logic [OUT_BITS-1:0] stalled_beat = 0;

  task automatic end_block;
    busy <= 0;
    $c("benchRunning = false;");
  endtask

  // A slow clock leaves time for the delays that hand-written Verilog may have.
  always #500 clk = !clk;

  always @(posedge clk) begin
    automatic logic taken = s_valid && s_ready;
    automatic logic moved = taken || (m_valid && m_ready && !rst);
    automatic int next = sent + int'(taken);
    automatic logic finished = next == count && complete;
    automatic logic drained = quiet >= drain && quiet >= drain_waits * longest;
    automatic longint roll = dice ^ (dice << 13);
    roll ^= roll >> 7;
    dice <= roll ^ (roll << 17);

    $c("benchRunning = true;");
    cycle <= cycle + 1;
    rst <= 0;
    sent <= next;
    quiet <= moved ? 0 : quiet + 1;
    if (moved) last_active <= cycle;
    if (moved && quiet > longest) longest <= quiet;
    if (taken) last_taken <= cycle;
    if (taken && sent == 0) first_taken <= cycle;

    if (!s_valid || s_ready) begin
      // AXI4-Stream lets tvalid rise only at an edge that finds the reset over.
      if (!rst && next < count && int'(dice[7:0]) >= source_stall) begin
        automatic logic [64*WORDS-1:0] beat;
        automatic longint place = address + BYTES * longint'(next);
        for (int word = 0; word < WORDS; word++)
          beat[64*word+:64] = $c64("benchWord(", place, ", ", word, ")");
        s_beat <= beat[IN_BITS-1:0];
        s_valid <= 1;
      end else begin
        // A core that heeds data without valid must not get away with it.
        s_beat <= ~s_beat;
        s_valid <= 0;
      end
    end

    // At the end the sink takes anything, so that a surplus beat is seen.
    m_ready <= (finished && !then_reset)
        || (int'(dice[15:8]) >= sink_stall && (!sink_waits || (m_valid && !m_ready)));

    stalled <= m_valid && !m_ready && !rst;
    stalled_beat <= m_beat;
    // An asynchronous reset withdraws the output at once.
    if (stalled && !rst && (!m_valid || m_beat != stalled_beat) && unsteady_at == 0)
      unsteady_at <= cycle;

    if (then_reset && next == count) begin
      rst <= !rst;
      if (rst) end_block;
    end else if ((finished && drained && !moved) || quiet >= patience) begin
      end_block;
      quiet <= 0;
    end
    if (overrun) end_block;

`ifdef BENCH_TRACE
    if (cycle == trace_from) begin
      $dumpfile("waves.vcd");
      $dumpvars;
    end
    if (cycle >= trace_until) end_block;
`endif
  end

`systemc_header
#include <cstring>
#ifndef BENCH_WORD
#define BENCH_WORD
extern bool benchRunning;
// Beats are packed at any alignment.
static inline QData benchWord(QData place, IData word) {
  QData value;
  std::memcpy(&value, reinterpret_cast<const char*>(place) + 8 * word, 8);
  return value;
}
#endif
`verilog
endmodule
