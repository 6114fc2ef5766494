#pragma once

// Compiles with NVRTC, and prints everything that it then tells. `library` is dlsym's handle, for
// a build that is not linked to NVRTC. The words are SOURCE, then any of:
//
//   -OPTION             for NVRTC
//   name=NAME           the program's name, if not SOURCE
//   header=FILE         a header that is handed over in memory
//   expression=TEXT     a name expression
//   callback            set a flow callback
//   stray               make calls that are mistakes, or that few programs make
//   again               compile the program a second time
extern "C" __attribute__((visibility("default"))) int use_nvrtc(void* library, char** words);
