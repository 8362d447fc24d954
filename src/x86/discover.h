// Finds the code of an image, from the surest evidence to the weakest: what its tables declare and
// what that reaches, then jump tables, then pointers to well-formed functions, and last the gaps.
// Code in the gaps is only guessed: it is not marked certain.
#pragma once

#include "x86/survey.h"

namespace malrefine::x86 {

void discover(Survey& survey);

}  // namespace malrefine::x86
