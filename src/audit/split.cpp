#include "audit/split.h"
