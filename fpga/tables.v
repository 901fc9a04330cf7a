// A Yosys techmap rule that reads `TABLE >> address` as a multiplexer. The stock rule derives a
// new module for every constant table, which takes longer than all the rest of synthesis.
(* techmap_celltype = "$shr" *)
module table_lookup (A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;

  wire _TECHMAP_FAIL_ = A_SIGNED || B_SIGNED || Y_WIDTH != 1 || B_WIDTH > 12
      || A_WIDTH > 1 << B_WIDTH;
  generate
    if (B_WIDTH <= 12) begin
      wire [(1<<B_WIDTH)-1:0] entries = A;
      \$bmux #(.WIDTH(1), .S_WIDTH(B_WIDTH)) _TECHMAP_REPLACE_ (.A(entries), .S(B), .Y(Y[0]));
    end
  endgenerate
endmodule
