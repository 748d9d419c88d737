#include "program.hpp"

int main(int argc, char** argv) { return graphdepth::cli::run_program(argc, argv).exit_status; }
