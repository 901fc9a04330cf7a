// A host's serial port, wired to the pins of a board's top, with a byte stream on each side.
// It shares no logic with the UART under test. Its bit lasts BIT_TIME / 256 clocks, so it can be
// a little fast or slow, as a real one is. It starts sending at once, and leaves the top unreset.
module serial_host (
    input wire clk, input wire rst,
    input wire [7:0] s_axis_tdata, input wire s_axis_tvalid, output wire s_axis_tready,
    output logic [7:0] m_axis_tdata = 0, output logic m_axis_tvalid = 0, input wire m_axis_tready
);
  localparam int BIT_TIME = `BIT_TIME;

  logic [9:0] frame = '1;
  int sending = -1, hearing = -1;
  wire to_board = sending < 0 || frame[sending / BIT_TIME];
  wire from_board;

  fanin_top top (.clk, .rx(to_board), .tx(from_board));

  assign s_axis_tready = sending < 0 || sending + 256 >= 10 * BIT_TIME;

  always @(posedge clk) begin
    if (!s_axis_tready) sending <= sending + 256;
    else sending <= s_axis_tvalid ? 0 : -1;
    if (s_axis_tvalid && s_axis_tready) frame <= {1'b1, s_axis_tdata, 1'b0};

    if (m_axis_tready) m_axis_tvalid <= 0;
    if (hearing < 0) begin
      if (!from_board) hearing <= 256;
    end else begin
      hearing <= hearing + 256;
      if (hearing % BIT_TIME >= BIT_TIME / 2 && hearing % BIT_TIME < BIT_TIME / 2 + 256) begin
        if (hearing / BIT_TIME == 9) begin
          m_axis_tvalid <= from_board;
          hearing <= -1;
        end else m_axis_tdata <= {from_board, m_axis_tdata[7:1]};
      end
    end
  end
endmodule
