// The ordinals that LIEF 0.9.0 has a name for. Only these count towards `general.imports`.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace malrefine::ember::v2 {

struct Ordinals {
  std::uint16_t first, last;
};

struct KnownLibrary {
  std::string_view name;
  std::span<const Ordinals> ordinals;  // ascending
};

// clang-format off
namespace ordinals {
template <std::uint16_t Last>
inline constexpr std::array up_to{Ordinals{.first = 1, .last = Last}};
inline constexpr auto comctl32 = std::to_array<Ordinals>({
    {2, 17}, {19, 70}, {75, 100}, {152, 152}, {200, 210}, {236, 236}, {320, 340}, {343, 348},
    {380, 381}, {385, 388}, {394, 394}, {400, 401}, {403, 403}, {410, 413},
});
inline constexpr auto oleaut32 = std::to_array<Ordinals>({
    {2, 301}, {303, 319}, {322, 323}, {325, 327}, {329, 349}, {360, 379}, {401, 402}, {411, 443},
});
inline constexpr auto shcore = std::to_array<Ordinals>({
    {2, 88}, {122, 122},
});
inline constexpr auto shell32 = std::to_array<Ordinals>({
    {2, 4}, {6, 6}, {9, 11}, {13, 14}, {16, 19}, {21, 25}, {27, 28}, {41, 43}, {47, 47}, {49, 49},
    {51, 51}, {59, 59}, {62, 64}, {66, 68}, {71, 75}, {77, 77}, {80, 81}, {83, 83}, {85, 85},
    {88, 90}, {92, 92}, {98, 98}, {100, 100}, {102, 103}, {119, 119}, {125, 125}, {129, 129},
    {131, 139}, {147, 147}, {149, 150}, {152, 155}, {157, 157}, {162, 162}, {164, 165}, {167, 171},
    {173, 174}, {176, 176}, {178, 180}, {182, 183}, {189, 193}, {195, 196}, {199, 199}, {207, 208},
    {226, 226}, {228, 229}, {231, 232}, {238, 240}, {245, 245}, {255, 256}, {263, 263}, {267, 269},
    {272, 488}, {524, 524}, {526, 526}, {644, 645}, {652, 652}, {654, 654}, {680, 680}, {682, 682},
    {685, 685}, {688, 689}, {701, 701}, {709, 709}, {716, 716}, {727, 727}, {730, 730}, {743, 743},
    {747, 747}, {750, 750}, {846, 846},
});
inline constexpr auto shlwapi = std::to_array<Ordinals>({
    {1, 2}, {7, 10}, {12, 12}, {14, 16}, {29, 29}, {151, 158}, {168, 169}, {172, 172}, {174, 174},
    {176, 176}, {184, 185}, {191, 191}, {199, 199}, {203, 204}, {212, 215}, {217, 217}, {219, 219},
    {225, 225}, {256, 256}, {276, 276}, {280, 280}, {345, 346}, {353, 354}, {377, 378}, {388, 388},
    {418, 418}, {432, 433}, {437, 437}, {462, 462}, {467, 467}, {487, 487}, {500, 504}, {512, 513},
    {515, 515}, {553, 553}, {567, 570}, {572, 572}, {576, 576}, {579, 579}, {584, 597}, {599, 600},
    {607, 610}, {612, 612}, {619, 620}, {622, 625}, {641, 910},
});
inline constexpr auto ws2_32 = std::to_array<Ordinals>({
    {1, 99}, {101, 116}, {151, 151}, {500, 500},
});
}  // namespace ordinals

inline constexpr auto known_libraries = std::to_array<KnownLibrary>({
    {"advapi32.dll", ordinals::up_to<675>}, {"comctl32.dll", ordinals::comctl32},
    {"gdi32.dll", ordinals::up_to<609>}, {"kernel32.dll", ordinals::up_to<949>},
    {"mfc42u.dll", ordinals::up_to<6>}, {"msvcp110.dll", ordinals::up_to<1591>},
    {"msvcp120.dll", ordinals::up_to<1569>}, {"msvcr100.dll", ordinals::up_to<1621>},
    {"msvcr110.dll", ordinals::up_to<1710>}, {"msvcr120.dll", ordinals::up_to<1966>},
    {"ntdll.dll", ordinals::up_to<1315>}, {"oleaut32.dll", ordinals::oleaut32},
    {"shcore.dll", ordinals::shcore}, {"shell32.dll", ordinals::shell32},
    {"shlwapi.dll", ordinals::shlwapi}, {"user32.dll", ordinals::up_to<732>},
    {"ws2_32.dll", ordinals::ws2_32},
});
// clang-format on

}  // namespace malrefine::ember::v2
