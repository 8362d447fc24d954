// A small stack machine: jump tables, function-pointer tables and a function that never returns.
#include "runtime.h"

typedef struct {
  unsigned stack[32], slots[4];
  int depth;
} Machine;
typedef unsigned (*Operator)(unsigned, unsigned);
typedef struct {
  const char* name;
  Operator apply;
} Word;

int rounds = 40;  // Not constant, so that the compiler cannot work the results out.

__attribute__((noreturn)) static void stop(const char* why) {
  printf("stopped: %s\n", why);
  exit(0);
}

static void push(Machine* machine, unsigned value) {
  if (machine->depth == COUNT(machine->stack)) stop("overflow");
  machine->stack[machine->depth++] = value;
}

static unsigned pop(Machine* machine) {
  if (!machine->depth) stop("underflow");
  return machine->stack[--machine->depth];
}

static unsigned add(unsigned a, unsigned b) { return a + b; }
static unsigned subtract(unsigned a, unsigned b) { return a - b; }
static unsigned multiply(unsigned a, unsigned b) { return a * b; }
static unsigned divide(unsigned a, unsigned b) { return b ? a / b : 0; }
static unsigned modulo(unsigned a, unsigned b) { return b ? a % b : a; }
static unsigned minimum(unsigned a, unsigned b) { return a < b ? a : b; }
static unsigned distance(unsigned a, unsigned b) { return a < b ? b - a : a - b; }
static unsigned rotate(unsigned a, unsigned b) { return a << (b & 31) | a >> (-b & 31); }
static unsigned average(unsigned a, unsigned b) { return (a & b) + ((a ^ b) >> 1); }

static unsigned differing_bits(unsigned a, unsigned b) {
  unsigned count = 0;
  for (a ^= b; a; a >>= 1) count += a & 1;
  return count;
}

static unsigned interleave(unsigned a, unsigned b) {
  unsigned result = 0;
  for (int i = 0; i < 16; ++i) result |= (a >> i & 1) << 2 * i | (b >> i & 1) << (2 * i + 1);
  return result;
}

static unsigned carryless(unsigned a, unsigned b) {
  unsigned result = 0;
  for (; b; b >>= 1, a <<= 1)
    if (b & 1) result ^= a;
  return result;
}

static unsigned digit_sum(unsigned a, unsigned b) {
  unsigned total = 0;
  for (b = b % 9 + 2; a; a /= b) total += a % b;
  return total;
}

static const Word words[] = {
    {"add", add},
    {"sub", subtract},
    {"mul", multiply},
    {"div", divide},
    {"mod", modulo},
    {"min", minimum},
    {"dist", distance},
    {"rot", rotate},
    {"avg", average},
    {"mix", interleave},
    {"clmul", carryless},
    {"digits", digit_sum},
    {"bits", differing_bits},
};

Operator find_word(const char* name) {
  for (int i = 0; i < COUNT(words); ++i)
    if (!strcmp(words[i].name, name)) return words[i].apply;
  stop("unknown word");
}

unsigned apply_word(int index, unsigned a, unsigned b) { return words[index].apply(a, b); }

static void binary(Machine* machine, Operator apply) {
  unsigned right = pop(machine);
  push(machine, apply(pop(machine), right));
}

static void duplicate(Machine* machine) {
  unsigned top = pop(machine);
  push(machine, top);
  push(machine, top);
}

static void exchange(Machine* machine) {
  unsigned top = pop(machine), below = pop(machine);
  push(machine, top);
  push(machine, below);
}

static const char* loop_start(const char* code) {
  while (*code != 'i') --code;
  return code;
}

unsigned execute(Machine* machine, const char* code) {
  for (; *code; ++code) {
    switch (*code) {
      case 'a':
        binary(machine, add);
        break;
      case 'b':
        binary(machine, subtract);
        break;
      case 'c':
        binary(machine, multiply);
        break;
      case 'd':
        duplicate(machine);
        break;
      case 'e':
        exchange(machine);
        break;
      case 'f':
        machine->slots[*++code & 3] = pop(machine);
        break;
      case 'g':
        push(machine, machine->slots[*++code & 3]);
        break;
      case 'h':
        binary(machine, words[*++code - '0'].apply);
        break;
      case 'i':
        break;
      case 'j':
        if (pop(machine)) code = loop_start(code);
        break;
      default:
        push(machine, (unsigned)(*code - '0'));
    }
  }
  return pop(machine);
}

unsigned scramble(unsigned step, unsigned value) {
  switch (step) {
    case 0:
      return value + 77;
    case 1:
      return value * 5;
    case 2:
      return value ^ value >> 7;
    case 3:
      return ~value;
    case 4:
      return value / 3;
    case 5:
      return value << 3 | 1;
    case 6:
      return value % 1021;
    case 7:
      return value - (value >> 2);
    default:
      return value;
  }
}

// The mask covers every case, so an optimiser leaves out the bounds check.
unsigned masked(unsigned a, unsigned b) {
  switch (a & 7) {
    case 0:
      return a + b * 2;
    case 1:
      return a - b;
    case 2:
      return a * b;
    case 3:
      return a | b << 4;
    case 4:
      return a ^ b;
    case 5:
      return a >> (b & 7);
    case 6:
      return b - 9;
    case 7:
      return (a & b) + 3;
  }
  return 0;
}

int tally(const signed char* moves, int count) {
  int x = 0, y = 1;
  for (int i = 0; i < count; ++i) {
    switch (moves[i]) {
      case -3:
        x += y;
        break;
      case -2:
        y -= x;
        break;
      case -1:
        x ^= 21;
        break;
      case 0:
        y += 4;
        __attribute__((fallthrough));
      case 1:
        x -= 2;
        break;
      case 2:
        y *= 3;
        break;
      case 3:
        return x - y;
    }
  }
  return x * 100 + y;
}

unsigned nested(int outer, int inner, unsigned value) {
  switch (outer) {
    case 10:
      return scramble(inner, value);
    case 11:
      return masked(value, inner) + 1;
    case 12:
      switch (inner) {
        case 0:
          return value + 11;
        case 1:
          return value * 13;
        case 2:
          return value >> 1;
        case 3:
          return value ^ 0x55;
        case 4:
          return value / 7;
        default:
          return 5;
      }
    case 13:
      return rotate(value, inner);
    case 14:
      return value * value;
    default:
      return value + 1;
  }
}

int parse_number(const char* text) {
  int sign = 1, value = 0;
  if (*text == '-') sign = -1, ++text;
  for (; *text >= '0' && *text <= '9'; ++text) value = value * 10 + *text - '0';
  return sign * value;
}

static void show_words(void) {
  for (int i = 0; i < COUNT(words); ++i)
    printf("%u %u\n", find_word(words[i].name)(90210, rounds), apply_word(i, rounds, 0));
}

static void show_switches(void) {
  static const signed char moves[] = {0, -3, 2, 9, -1, 1, -2, -7, 3};
  unsigned value = (unsigned)parse_number("-4711");
  for (int i = 0; i < rounds; ++i) {
    value += scramble(i % 9, value) + masked(i, value) + nested(10 + i % 6, i / 6, value);
    printf("%u %d\n", value, tally(moves, i % 10));
  }
}

int main(void) {
  static Machine machine;
  show_words();
  show_switches();
  printf("%u\n", execute(&machine, "9f01ig0cg01bdf0j"));
  printf("%u\n", execute(&machine, "37ead5h72h8"));
  return (int)execute(&machine, "a");  // Underflows, and so ends in stop().
}
