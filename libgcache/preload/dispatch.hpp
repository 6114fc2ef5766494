// Which functions are hooked, and where their calls go.
#pragma once

#include <optional>

#include "preload/guest.hpp"

namespace gcache {

// Nothing for a function that is left alone.
std::optional<Family> family_of(const char* symbol);
// How the name of a family's file starts. A Python wheel may have renamed it, as in
// libnvrtc-672ee683.so.12.
const char* file_name_of(Family family);
// False for another library's function of the same name, such as a stub that loads the real one.
bool belongs_to(Family family, const void* function);

// A function that passes its calls to `dispatch`, or `real` itself if none is left.
void* stand_in_for(Family family, const char* name, void* real);

Word dispatch(const HookedCall& call);

}  // namespace gcache
