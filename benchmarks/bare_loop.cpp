// The baseline for simulation: a Verilated core, a beat a clock, and nothing else.
// It prints its time, and the sum of the first byte of every answer.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <vector>

#include "Vtop.h"

double sc_time_stamp() { return 0; }

int main(int, char** arguments) {
    const long count = std::atol(arguments[1]), answers = std::atol(arguments[2]);
    std::vector<char> beats(count * IN_BYTES);
    std::ifstream("beats", std::ios::binary).read(beats.data(), beats.size());
    Vtop core;
    core.rst = 1;
    core.s_axis_tvalid = 0;
    core.m_axis_tready = 1;
    for (core.clk = 0; core.clk < 2; ++core.clk) core.eval();
    core.rst = 0;

    long sent = 0, received = 0, total = 0;
    const auto started = std::chrono::steady_clock::now();
    while (received < answers) {
        core.s_axis_tvalid = sent < count;
        if (sent < count) {
            const char* beat = &beats[sent * IN_BYTES];
            std::memcpy(&core.s_axis_tdata, beat, DATA_BYTES);
#if VIDEO
            core.s_axis_tuser = beat[DATA_BYTES] & 1;
            core.s_axis_tlast = beat[DATA_BYTES] >> 1;
#endif
        }
        core.clk = 0;
        core.eval();
        sent += core.s_axis_tvalid & core.s_axis_tready;
        if (core.m_axis_tvalid) {
            total += *reinterpret_cast<unsigned char*>(&core.m_axis_tdata);
            ++received;
        }
        core.clk = 1;
        core.eval();
    }
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - started;
    std::printf("%.9f %ld\n", taken.count(), total);
}
