// Throwing, catching, rethrowing and unwinding through destructors and virtual calls.
#include "runtime.h"

int limit = 12;  // Not constant, so that the compiler cannot work the results out.

struct Fault {
  explicit Fault(int code) : code(code) {}
  virtual int weight() const { return code; }
  int code;
};

struct Overdrawn : Fault {
  using Fault::Fault;
  int weight() const override { return code * 10; }
};

class Trace {
 public:
  explicit Trace(int id) : id_(id) { printf("<%d", id_); }
  ~Trace() { printf(" %d>", id_); }

 private:
  int id_;
};

struct Account {
  virtual ~Account() = default;
  virtual int fee(int amount) const = 0;

  void withdraw(int amount) {
    Trace trace(amount);
    if (amount % 5 == 4) throw Fault(amount);
    int cost = amount + fee(amount);
    if (cost > balance) throw Overdrawn(cost - balance);
    balance -= cost;
  }

  int balance = 30;
};

struct Flat : Account {
  int fee(int) const override { return 2; }
};

struct Tiered : Account {
  int fee(int amount) const override {
    int total = 0;
    for (; amount > 0; amount -= 3) total += amount & 1 ? 1 : 2;
    return total;
  }
};

[[noreturn]] void refuse(int code) { throw code; }

int descend(int depth) {
  Trace trace(depth);
  if (!depth) refuse(limit);
  return descend(depth - 1) + 1;
}

int classify(int kind) {
  switch (kind) {
    case 0:
      throw Fault(3);
    case 1:
      throw Overdrawn(4);
    case 2:
      throw 2.5;
    case 3:
      return descend(3);
    case 4:
      throw "text";
    case 5:
      return limit * 2;
    default:
      return -kind;
  }
}

int relay(int kind) {
  try {
    return classify(kind);
  } catch (Overdrawn& fault) {
    fault.code += kind;
    throw;
  } catch (double value) {
    throw Fault(static_cast<int>(value * limit));
  }
}

template <class Action>
int attempt(Action action) {
  try {
    return action();
  } catch (const Fault& fault) {
    return fault.weight();
  } catch (int code) {
    return code + 1000;
  } catch (...) {
    return -1;
  }
}

// An optimiser keeps these sums in registers that the unwinder must restore.
int drain(Account& account) {
  int paid = 0, lost = 0, product = 1;
  for (int amount = 1; amount < limit; ++amount) {
    try {
      product = product * 3 % 101;
      account.withdraw(amount);
      paid += amount;
    } catch (const Fault& fault) {
      lost += fault.weight() + product;
    }
  }
  return paid * 10000 + lost;
}

int main() {
  for (int kind = 0; kind < 7; ++kind) printf(" %d\n", attempt([kind] { return relay(kind); }));
  Flat flat;
  Tiered tiered;
  printf(" %d\n", drain(flat));
  printf(" %d\n", attempt([&] { return drain(tiered) + descend(1); }));
  return 0;
}
