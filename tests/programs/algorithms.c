// Loops, recursion, callbacks, heap structures, floating point and varargs. Prints fixed results.
#include "runtime.h"

enum { kItems = 48, kSide = 6 };

typedef struct Node {
  int key;
  struct Node *left, *right;
} Node;
typedef void (*Visitor)(int key, void* context);
typedef double (*Curve)(double);

unsigned state = 2463534242u;
int scale = 9;  // Not constant, so that the compiler cannot work the results out.

static unsigned next_random(void) {
  state ^= state << 13;
  state ^= state >> 17;
  return state ^= state << 5;
}

static void fill(int* items, int count) {
  for (int i = 0; i < count; ++i) items[i] = (int)(next_random() % 1000) - 300;
}

static void swap(int* a, int* b) {
  int kept = *a;
  *a = *b;
  *b = kept;
}

unsigned digest(const int* items, int count) {
  unsigned hash = 17;
  for (int i = 0; i < count; ++i) hash = hash * 31 + (unsigned)items[i];
  return hash;
}

void insertion_sort(int* items, int count) {
  for (int i = 1; i < count; ++i)
    for (int j = i; j > 0 && items[j - 1] > items[j]; --j) swap(&items[j - 1], &items[j]);
}

static int partition(int* items, int count) {
  int low = 0;
  for (int i = 0; i < count - 1; ++i)
    if (items[i] < items[count - 1]) swap(&items[i], &items[low++]);
  swap(&items[low], &items[count - 1]);
  return low;
}

void quick_sort(int* items, int count) {
  if (count < 2) return;
  int middle = partition(items, count);
  quick_sort(items, middle);
  quick_sort(items + middle + 1, count - middle - 1);
}

static void sift(int* items, int root, int count) {
  for (int child; (child = 2 * root + 1) < count; root = child) {
    if (child + 1 < count && items[child + 1] > items[child]) ++child;
    if (items[root] >= items[child]) return;
    swap(&items[root], &items[child]);
  }
}

void heap_sort(int* items, int count) {
  for (int i = count / 2; i-- > 0;) sift(items, i, count);
  while (--count > 0) {
    swap(&items[0], &items[count]);
    sift(items, 0, count);
  }
}

static int ascending(const void* a, const void* b) { return *(const int*)a - *(const int*)b; }

void library_sort(int* items, int count) { qsort(items, count, sizeof *items, ascending); }

int lower_bound(const int* items, int count, int key) {
  int low = 0;
  while (low < count) {
    int middle = (low + count) / 2;
    if (items[middle] < key)
      low = middle + 1;
    else
      count = middle;
  }
  return low;
}

int best_run(const int* items, int count) {
  int best = 0, run = 0;
  for (int i = 0; i < count; ++i) {
    run = run + items[i] > 0 ? run + items[i] : 0;
    if (run > best) best = run;
  }
  return best;
}

static Node* insert(Node* node, int key) {
  if (!node) {
    node = calloc(1, sizeof *node);
    node->key = key;
  } else if (key < node->key) {
    node->left = insert(node->left, key);
  } else {
    node->right = insert(node->right, key);
  }
  return node;
}

static int height(const Node* node) {
  if (!node) return 0;
  int left = height(node->left), right = height(node->right);
  return 1 + (left > right ? left : right);
}

void walk(const Node* node, Visitor visit, void* context) {
  if (!node) return;
  walk(node->left, visit, context);
  visit(node->key, context);
  walk(node->right, visit, context);
}

static void release(Node* node) {
  if (!node) return;
  release(node->left);
  release(node->right);
  free(node);
}

static void add_key(int key, void* total) { *(int*)total += key; }

static void count_odd(int key, void* total) {
  if (key & 1) ++*(int*)total;
}

int gcd(int a, int b) { return b ? gcd(b, a % b) : a; }

int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

int ackermann(int m, int n) {
  if (!m) return n + 1;
  return ackermann(m - 1, n ? ackermann(m, n - 1) : 1);
}

int collatz(unsigned n) {
  int steps = 0;
  for (; n != 1; ++steps) n = n & 1 ? 3 * n + 1 : n / 2;
  return steps;
}

unsigned power_mod(unsigned base, unsigned exponent, unsigned modulus) {
  unsigned result = 1;
  for (; exponent; exponent >>= 1, base = base * base % modulus)
    if (exponent & 1) result = result * base % modulus;
  return result;
}

int is_prime(int n) {
  for (int divisor = 2; divisor * divisor <= n; ++divisor)
    if (n % divisor == 0) return 0;
  return n > 1;
}

int queens(int side, unsigned columns, unsigned left, unsigned right) {
  unsigned all = (1u << side) - 1;
  int found = columns == all;
  for (unsigned open = all & ~(columns | left | right); open; open &= open - 1) {
    unsigned bit = open & -open;
    found += queens(side, columns | bit, (left | bit) << 1, (right | bit) >> 1);
  }
  return found;
}

// In 32-bit code this carries between instructions in the flags.
unsigned wide_sum(const int* items, int count) {
  unsigned long long total = 0xfffffff0u;
  for (int i = 0; i < count; ++i) total += total - (unsigned)items[i];
  return (unsigned)(total >> 32) ^ (unsigned)total;
}

unsigned checksum(const char* text) {
  unsigned crc = ~0u;
  while (*text) {
    crc ^= (unsigned char)*text++;
    for (int bit = 0; bit < 8; ++bit) crc = crc & 1 ? crc >> 1 ^ 0xedb88320u : crc >> 1;
  }
  return ~crc;
}

static int smaller(int a, int b) { return a < b ? a : b; }

int edit_distance(const char* a, const char* b) {
  int row[32], width = (int)strlen(b);
  for (int j = 0; j <= width; ++j) row[j] = j;
  for (; *a; ++a) {
    int diagonal = row[0]++;
    for (int j = 1; j <= width; ++j) {
      int above = row[j];
      row[j] = smaller(smaller(above, row[j - 1]) + 1, diagonal + (*a != b[j - 1]));
      diagonal = above;
    }
  }
  return row[width];
}

void square_matrix(const int* matrix, int* product) {
  for (int i = 0; i < kSide; ++i)
    for (int j = 0; j < kSide; ++j) {
      int total = 0;
      for (int k = 0; k < kSide; ++k) total += matrix[i * kSide + k] * matrix[k * kSide + j];
      product[i * kSide + j] = total;
    }
}

void reverse(char* text) {
  for (char* last = text + strlen(text); text + 1 < last; ++text) {
    char kept = *text;
    *text = *--last;
    *last = kept;
  }
}

char* to_base(unsigned value, unsigned base, char* text) {
  char* end = text;
  do *end++ = "0123456789abcdef"[value % base];
  while (value /= base);
  *end = 0;
  reverse(text);
  return text;
}

int matches(const char* pattern, const char* text) {
  if (*pattern == '*') return matches(pattern + 1, text) || (*text && matches(pattern, text + 1));
  return *pattern == *text && (!*text || matches(pattern + 1, text + 1));
}

static int is_space(char c) { return c == ' ' || c == '\t' || c == '\n'; }

int count_words(const char* text) {
  int count = 0;
  for (int between = 1; *text; between = is_space(*text++)) count += between && !is_space(*text);
  return count;
}

int balanced(const char* text) {
  int depth = 0;
  for (; *text && depth >= 0; ++text) depth += (*text == '(') - (*text == ')');
  return !depth;
}

static int is_leap(int year) { return year % 4 == 0 && (year % 100 || year % 400 == 0); }

int days_between(int first, int last) {
  int days = 0;
  for (; first < last; ++first) days += 365 + is_leap(first);
  return days;
}

int ways_to_pay(int amount) {
  static const int coins[] = {1, 2, 5, 10};
  int ways[kItems];
  for (int i = 0; i <= amount; ++i) ways[i] = !i;
  for (int coin = 0; coin < COUNT(coins); ++coin)
    for (int i = coins[coin]; i <= amount; ++i) ways[i] += ways[i - coins[coin]];
  return ways[amount];
}

static double root(double x) {
  double guess = x + 1;
  for (int i = 0; i < 20; ++i) guess = (guess + x / guess) / 2;
  return guess;
}

static double exponential(double x) {
  double total = 1, term = 1;
  for (int i = 1; term > 1e-9; ++i) total += term *= x / i;
  return total;
}

static double clamp(double x) { return x < 0.25 ? 0.25 : x > 1.5 ? 1.5 : x; }

double integrate(Curve curve, double end, int steps) {
  double area = 0;
  for (int i = 0; i < steps; ++i) area += curve((i + 0.5) * end / steps);
  return area * end / steps;
}

int sum_of(int count, ...) {
  va_list arguments;
  va_start(arguments, count);
  int total = 0;
  while (count--) total += va_arg(arguments, int);
  va_end(arguments);
  return total;
}

double mean_of(int count, ...) {
  va_list arguments;
  va_start(arguments, count);
  double total = 0;
  for (int i = 0; i < count; ++i) total += va_arg(arguments, double);
  va_end(arguments);
  return total / count;
}

static void show_arrays(void) {
  static void (*const sorts[])(int*, int) = {insertion_sort, quick_sort, heap_sort, library_sort};
  int items[kItems], product[kSide * kSide];
  for (int i = 0; i < COUNT(sorts); ++i) {
    fill(items, kItems);
    printf("%d %u ", best_run(items, kItems), wide_sum(items, kItems));
    sorts[i](items, kItems);
    square_matrix(items, product);
    printf("%u %d\n", digest(product, COUNT(product)), lower_bound(items, kItems, scale));
  }
}

static void show_tree(void) {
  Node* tree = NULL;
  int total = 0, odd = 0;
  for (int i = 0; i < kItems; ++i) tree = insert(tree, (int)(next_random() % 500));
  walk(tree, add_key, &total);
  walk(tree, count_odd, &odd);
  printf("%d %d %d\n", height(tree), total, odd);
  release(tree);
}

static void show_numbers(void) {
  for (int n = 1; n < scale; ++n)
    printf("%d %d %d %d %u %d %d\n", gcd(n * 12, 90), fibonacci(n + 5), ackermann(2, n),
           collatz(n * 9), power_mod(n, 77, 1009), is_prime(n * n + 4), queens(n, 0, 0, 0));
}

static void show_curves(void) {
  static const Curve curves[] = {root, exponential, clamp};
  for (int i = 0; i < COUNT(curves); ++i)
    printf("%d\n", (int)(1e4 * integrate(curves[i], 2, scale)));
  printf("%d %d\n", sum_of(8, 1, 2, 3, 4, 5, 6, 7, scale),
         (int)mean_of(3, 10.5, 99.0, 1.0 * scale));
}

static void show_texts(void) {
  char digits[40];
  for (int base = 2; base < scale; ++base) {
    const char* text = to_base(state, base, digits);
    printf("%s %d\n", text, matches("1*0*1", text));
  }
  printf("%d %d %d %d\n", count_words(" two\twords "), balanced("(()())"),
         days_between(1890, 2000 + scale), ways_to_pay(4 * scale));
}

int main(void) {
  show_texts();
  show_arrays();
  show_tree();
  show_numbers();
  show_curves();
  printf("%u %d\n", checksum("semantic nop"), edit_distance("cancelling", "counselling"));
  return 0;
}
